/* draft_relations.c: see drafts.h. */
#include "engine.h"
#include "rows.h"
#include "shape.h"

#include "session/disk_caches.h"

static const char capsule_name[] = "nohassle.relation", correlated_name[] = "nohassle.correlated_relation";

static const char *const kind_names[NH_RELATION_KIND_COUNT] = {
    [NH_RELATION_READ] = "read",
    [NH_RELATION_CHUNKS] = "rows",
    [NH_RELATION_RANGE] = "range",
    [NH_RELATION_TABLE] = "table",
    [NH_RELATION_SELECT] = "select",
    [NH_RELATION_WITH_COLUMNS] = "with_columns",
    [NH_RELATION_DROP] = "drop",
    [NH_RELATION_RENAME] = "rename",
    [NH_RELATION_NAME_COLUMNS] = "name_columns",
    [NH_RELATION_ALIAS] = "alias",
    [NH_RELATION_FILTER] = "filter",
    [NH_RELATION_GROUP] = "group",
    [NH_RELATION_DISTINCT] = "distinct",
    [NH_RELATION_SORT] = "sort",
    [NH_RELATION_LIMIT] = "limit",
    [NH_RELATION_SORT_WITHIN] = "sort_within",
    [NH_RELATION_REPARTITION] = "repartition",
    [NH_RELATION_DEDUPLICATE] = "deduplicate",
    [NH_RELATION_SAMPLE] = "sample",
    [NH_RELATION_TAIL] = "tail",
    [NH_RELATION_BROADCAST] = "broadcast",
    [NH_RELATION_CACHE] = "cache",
    [NH_RELATION_DISK_CACHE] = "disk_cache",
    [NH_RELATION_PIVOT] = "pivot",
    [NH_RELATION_UNPIVOT] = "unpivot",
    [NH_RELATION_FILL_NULLS] = "fill_nulls",
    [NH_RELATION_DROP_NULLS] = "drop_nulls",
    [NH_RELATION_REPLACE] = "replace",
    [NH_RELATION_SUMMARY] = "summary",
    [NH_RELATION_TRANSFORM] = "transform",
    [NH_RELATION_JOIN] = "join",
    [NH_RELATION_UNION] = "union",
    [NH_RELATION_INTERSECT] = "intersect",
    [NH_RELATION_EXCEPT] = "except",
};

static bool is_correlated(PyObject *capsule) { return capsule && PyCapsule_IsValid(capsule, correlated_name); }

static nh_py_root *root_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, is_correlated(capsule) ? correlated_name : capsule_name);
}

static void free_capsule(PyObject *capsule) { nh_py_root_free(root_of(capsule)); }

PyObject *nh_py_wrap_relation(const nh_py_drafter *drafter, const nh_relation *relation) {
    nh_py_root *root;
    if (nh_py_root_new(drafter->owner, relation, &root, drafter->err) != NH_OK)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(root, drafter->is_correlated ? correlated_name : capsule_name, free_capsule);
    if (!capsule)
        nh_py_root_free(root);
    return capsule;
}

nh_status nh_py_unwrap_relation(const nh_py_drafter *drafter, PyObject *capsule, const nh_relation **out) {
    const nh_py_root *root = root_of(capsule);
    NH_TRY(nh_py_check(root, drafter->err));
    if (root->owner != drafter->owner)
        return nh_fail(drafter->err, "SESSION_NOT_SAME",
                       "a DataFrame and its columns cannot be used in another session");
    *out = root->relation;
    return NH_OK;
}

static nh_status read_files(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    const char *format;
    PyObject *options, *schema;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "sOO", &format, &options, &schema), d->err));
    draft->read.paths = draft->names;
    draft->names = (nh_names){0};
    NH_TRY(nh_format_find(format, &draft->read.format, d->err));
    NH_TRY(nh_py_draft_options(d, options, &draft->read.options));
    return schema == Py_None ? NH_OK : nh_py_read_type(d->scratch, schema, &draft->read.schema, d->err);
}

static nh_status read_rows(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    nh_py_rows *rows;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "O!", nh_py_rows_type, &rows), d->err));
    draft->chunks = (nh_chunks){rows->schema, rows->chunks.items, rows->chunks.count};
    return NH_OK;
}

/* (offset) or (offset, count) */
static nh_status read_limit(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    draft->limit.count = NH_NO_LIMIT;
    return nh_py_check(PyArg_ParseTuple(detail, "l|l", &draft->limit.offset, &draft->limit.count), d->err);
}

static nh_status read_repartition(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    int count, only_merges;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "ip", &count, &only_merges), d->err));
    draft->repartition = (nh_repartition){.count = (size_t)count, .only_merges = only_merges};
    return NH_OK;
}

static nh_status read_sample(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    int replaces, is_drawn = 0;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "ddpl|p", &draft->sample.lower, &draft->sample.upper, &replaces,
                                        &draft->sample.seed, &is_drawn),
                       d->err));
    draft->sample.with_replacement = replaces;
    draft->sample.seed_is_drawn = is_drawn;
    return NH_OK;
}

/* (path, refresh) */
static nh_status read_disk_cache(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    int refresh;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "sp", &draft->disk_cache.path, &refresh), d->err));
    draft->disk_cache.refresh = refresh;
    return NH_OK;
}

/* The column, then its values. */
static nh_status read_pivot(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    nh_terms terms;
    NH_TRY(nh_py_draft_terms(d, detail, &terms));
    draft->pivot.column = terms.items[0];
    draft->pivot.values = (nh_terms){terms.items + 1, terms.count - 1};
    return NH_OK;
}

/* (True) if the values came from a dict. */
static nh_status read_fill_nulls(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    int by_column = 0;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "|p", &by_column), d->err));
    draft->by_column = by_column;
    return NH_OK;
}

static nh_status read_drop_nulls(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    draft->min_present = SIZE_MAX;
    return nh_py_check(PyArg_ParseTuple(detail, "|n", &draft->min_present), d->err);
}

static nh_status read_transform(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    return nh_py_draft_function(d, detail, &draft->transform.guest, &draft->transform.schema);
}

static nh_status read_join(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    const char *name;
    int lateral = 0;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "s|p", &name, &lateral), d->err));
    draft->join.lateral = lateral;
    return nh_join_kind_named(name, &draft->join.kind, d->err);
}

static nh_status read_set(nh_py_drafter *d, PyObject *detail, nh_relation *draft) {
    int all, by_name = 0, allow_missing = 0;
    NH_TRY(nh_py_check(PyArg_ParseTuple(detail, "p|pp", &all, &by_name, &allow_missing), d->err));
    draft->set.all = all;
    draft->set.by_name = by_name;
    draft->set.allow_missing = allow_missing;
    return NH_OK;
}

static nh_status (*const detail_readers[NH_RELATION_KIND_COUNT])(nh_py_drafter *, PyObject *, nh_relation *) = {
    [NH_RELATION_READ] = read_files,
    [NH_RELATION_CHUNKS] = read_rows,
    [NH_RELATION_LIMIT] = read_limit,
    [NH_RELATION_TAIL] = read_limit,
    [NH_RELATION_REPARTITION] = read_repartition,
    [NH_RELATION_SAMPLE] = read_sample,
    [NH_RELATION_DISK_CACHE] = read_disk_cache,
    [NH_RELATION_PIVOT] = read_pivot,
    [NH_RELATION_FILL_NULLS] = read_fill_nulls,
    [NH_RELATION_DROP_NULLS] = read_drop_nulls,
    [NH_RELATION_TRANSFORM] = read_transform,
    [NH_RELATION_JOIN] = read_join,
    [NH_RELATION_UNION] = read_set,
    [NH_RELATION_INTERSECT] = read_set,
    [NH_RELATION_EXCEPT] = read_set,
};

nh_status nh_py_draft_relation(nh_py_drafter *drafter, PyObject *args, const nh_relation **out) {
    const char *name;
    PyObject *input = NULL, *other = NULL, *inputs, *terms, *keys, *names, *detail;
    int kind;
    NH_TRY(nh_py_check(PyArg_ParseTuple(args, "sOOOOO", &name, &inputs, &terms, &keys, &names, &detail) &&
                           PyArg_ParseTuple(inputs, "|OO", &input, &other),
                       drafter->err));
    NH_TRY(nh_py_choose(name, kind_names, NH_COUNT_OF(kind_names), &kind, drafter->err));
    nh_relation draft = {.kind = (nh_relation_kind)kind};
    if (input)
        NH_TRY(nh_py_unwrap_relation(drafter, input, &draft.input));
    if (other)
        NH_TRY(nh_py_unwrap_relation(drafter, other, &draft.other));
    NH_TRY(nh_py_draft_terms(drafter, terms, &draft.terms));
    NH_TRY(nh_py_draft_terms(drafter, keys, &draft.keys));
    NH_TRY(nh_py_draft_names(drafter, names, &draft.names));
    if (detail_readers[kind])
        NH_TRY(detail_readers[kind](drafter, detail, &draft));
    if (kind == NH_RELATION_CHUNKS)
        return nh_engine_give(drafter->engine, draft.chunks, out, drafter->err);
    if (kind == NH_RELATION_DISK_CACHE)
        return nh_disk_cache_relation(drafter->arena, draft.input, draft.disk_cache.path, draft.disk_cache.refresh, out,
                                      drafter->err);
    bool is_lateral = kind == NH_RELATION_JOIN && draft.join.lateral;
    drafter->is_correlated |= is_correlated(input) || (is_correlated(other) && !is_lateral);
    return nh_relation_make(drafter->arena, &draft, out, drafter->err);
}
