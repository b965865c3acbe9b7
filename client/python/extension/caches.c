/* caches.c: see caches.h. */
#include "caches.h"
#include "pipelines.h"
#include "rows.h"

#include "data/gather.h"
#include "link/cache_filler.h"
#include "session/freshness.h"
#include <unistd.h>

static const char lease_name[] = "nohassle.cache_lease", filler_name[] = "nohassle.cache_filler";

nh_status nh_py_find_recipe(nh_py_turn *turn) {
    PyObject *capsule, *paths;
    const nh_relation *relation;
    nh_recipe recipe;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "O", &capsule), turn->err));
    NH_TRY(nh_py_unwrap_relation(&turn->drafter, capsule, &relation));
    NH_TRY_WITHOUT_GIL(nh_engine_recipe(turn->engine, relation, turn->scratch, &recipe, turn->err));
    NH_TRY(nh_py_hold(turn->scratch, paths = PyTuple_New((Py_ssize_t)recipe.upstream_count), turn->err));
    for (size_t i = 0; i < recipe.upstream_count; i++) {
        PyObject *entry = Py_BuildValue("sO", recipe.upstream[i].path, Py_None);
        NH_TRY(nh_py_check(entry && PyTuple_SetItem(paths, (Py_ssize_t)i, entry) == 0, turn->err));
    }
    return nh_py_give(turn, Py_BuildValue("zzO", recipe.steps, recipe.doubt, paths));
}

static nh_status read_recipe(nh_py_turn *turn, PyObject *tuple, nh_recipe *out) {
    PyObject *caches;
    *out = (nh_recipe){0};
    NH_TRY(nh_py_check(PyArg_ParseTuple(tuple, "zzO!", &out->steps, &out->doubt, &PyTuple_Type, &caches), turn->err));
    out->upstream_count = (size_t)PyTuple_Size(caches);
    NH_NEW(turn->scratch, out->upstream, out->upstream_count, turn->err);
    for (size_t i = 0; i < out->upstream_count; i++)
        NH_TRY(nh_py_check(PyArg_ParseTuple(PyTuple_GetItem(caches, (Py_ssize_t)i), "sz", &out->upstream[i].path,
                                            &out->upstream[i].content),
                           turn->err));
    return NH_OK;
}

static nh_status locate_cache(nh_py_turn *turn) {
    const char *path;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "s", &path), turn->err));
    NH_TRY(nh_cache_path(turn->scratch, path, &path, turn->err));
    return nh_py_give(turn, PyUnicode_FromString(path));
}

static nh_status make_fingerprint(nh_py_turn *turn) {
    nh_recipe recipe;
    const char *fingerprint;
    NH_TRY(read_recipe(turn, turn->args, &recipe));
    NH_TRY(nh_recipe_fingerprint(turn->scratch, &recipe, &fingerprint, turn->err));
    return nh_py_give(turn, PyUnicode_FromString(fingerprint));
}

static nh_status stored_fingerprint(nh_py_turn *turn) {
    const char *path;
    nh_cache_manifest manifest;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "s", &path), turn->err));
    bool is_read = nh_cache_manifest_read(turn->scratch, path, &manifest, turn->err) == NH_OK;
    return nh_py_give(turn, PyUnicode_FromString(is_read ? manifest.fingerprint : ""));
}

static void end_lease(PyObject *capsule) {
    nh_arena *arena = PyCapsule_GetPointer(capsule, lease_name);
    nh_arena_free(arena);
    nh_free(arena);
}

/* The turn holds the capsule. */
static nh_status new_lease(nh_py_turn *turn, PyObject **capsule, nh_arena **out) {
    NH_TRY(nh_check_allocated(*out = nh_allocate_zeroed(NULL, sizeof **out), turn->err));
    if (!(*capsule = PyCapsule_New(*out, lease_name, end_lease)))
        nh_free(*out);
    return nh_py_hold(turn->scratch, *capsule, turn->err);
}

static nh_status give_cache(nh_py_turn *turn, PyObject *lease, const nh_disk_cache *cache) {
    const nh_cache_manifest *manifest = &cache->manifest;
    PyObject *parts;
    NH_TRY(nh_py_hold(turn->scratch, parts = PyTuple_New((Py_ssize_t)manifest->part_count), turn->err));
    for (size_t i = 0; i < manifest->part_count; i++) {
        const nh_type *schema = cache->schemas[i];
        bool holds_pickles = schema->field_count == 1 && schema->fields[0].type->kind == NH_OBJECT;
        PyObject *part = Py_BuildValue("slk", cache->parts[i].path, cache->parts[i].modified_ns,
                                       holds_pickles ? 0 : (uintptr_t)schema);
        NH_TRY(nh_py_check(part && PyTuple_SetItem(parts, (Py_ssize_t)i, part) == 0, turn->err));
    }
    return nh_py_give(turn, Py_BuildValue("OssO", lease, manifest->holds, nh_cache_content(manifest).text, parts));
}

static nh_status open_cache(nh_py_turn *turn) {
    nh_cache_access access = {0};
    int tidies;
    PyObject *wanted, *lease;
    nh_arena *arena;
    nh_disk_cache cache;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "spO", &access.path, &tidies, &wanted), turn->err));
    NH_TRY(new_lease(turn, &lease, &arena));
    access.tidies = tidies;
    if (wanted == Py_None) {
        NH_TRY_WITHOUT_GIL(nh_cache_hold(arena, access, &cache, turn->err));
        return give_cache(turn, lease, &cache);
    }
    nh_recipe recipe;
    const char *miss;
    NH_TRY(read_recipe(turn, wanted, &recipe));
    NH_TRY_WITHOUT_GIL(nh_cache_consult(arena, access, &recipe, &cache, &miss, turn->err));
    return miss ? nh_py_give(turn, PyUnicode_DecodeFSDefault(miss)) : give_cache(turn, lease, &cache);
}

typedef struct {
    nh_cache_filler *filler; /* NULL once it is closed. */
    pid_t owner;             /* A forked process must leave the staging folder alone. */
} filling;

static void close_filling(filling *self) {
    if (self->owner == getpid())
        nh_cache_filler_close(self->filler);
    self->filler = NULL;
}

static void free_filling(PyObject *capsule) {
    filling *self = PyCapsule_GetPointer(capsule, filler_name);
    close_filling(self);
    nh_free(self);
}

static nh_status start_filling(nh_py_turn *turn) {
    const char *path;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "s", &path), turn->err));
    filling *self = nh_allocate(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, turn->err));
    *self = (filling){.owner = getpid()};
    if (nh_py_give(turn, PyCapsule_New(self, filler_name, free_filling)) != NH_OK) {
        nh_free(self);
        return NH_FAILED;
    }
    NH_TRY_WITHOUT_GIL(nh_cache_filler_open(path, &self->filler, turn->err));
    return NH_OK;
}

static nh_status find_filler(nh_py_turn *turn, PyObject *capsule, nh_cache_filler **out) {
    const filling *self = PyCapsule_GetPointer(capsule, filler_name);
    NH_TRY(nh_py_check(self, turn->err));
    *out = self->filler;
    if (!self->filler || self->owner != getpid())
        return nh_fail(turn->err, "SESSION_FORKED", "only the process that began to fill a cache can go on with it");
    return NH_OK;
}

static nh_status add_batch(nh_py_turn *turn, nh_cache_filler *filler, const nh_type *schema, nh_batch rows,
                           size_t *size) {
    *size += nh_batch_bytes(&rows);
    NH_TRY_WITHOUT_GIL(nh_cache_filler_add(filler, schema, &rows, turn->err));
    return NH_OK;
}

static nh_status fill_with_pickles(nh_py_turn *turn, nh_cache_filler *filler, PyObject *pickles, size_t *size) {
    Py_ssize_t count = PyList_Size(pickles);
    const nh_type *schema;
    nh_vector column;
    NH_TRY(nh_py_check(count >= 0, turn->err));
    NH_TRY(nh_type_struct(&(nh_field){"item", nh_type_of(NH_OBJECT)}, 1, &schema, turn->err));
    NH_TRY(nh_vector_new(turn->scratch, nh_type_of(NH_OBJECT), (size_t)count, &column, turn->err));
    for (Py_ssize_t i = 0; i < count; i++) {
        char *bytes;
        Py_ssize_t length;
        NH_TRY(nh_py_check(PyBytes_AsStringAndSize(PyList_GetItem(pickles, i), &bytes, &length) == 0, turn->err));
        NH_TRY(nh_string_copy(turn->scratch, bytes, (size_t)length, (nh_string *)column.values + i, turn->err));
    }
    return add_batch(turn, filler, schema, (nh_batch){column.count, 1, &column}, size);
}

static nh_status fill_with_rows(nh_py_turn *turn, nh_cache_filler *filler, const nh_py_rows *rows, size_t to_skip,
                                size_t *size) {
    for (size_t i = 0; i < rows->chunks.count; i++) {
        nh_batch batch = *nh_chunk_batch(rows->chunks.items[i]), rest;
        size_t skipped = nh_min(to_skip, batch.row_count);
        to_skip -= skipped;
        NH_TRY(nh_batch_slice(turn->scratch, &batch, skipped, batch.row_count - skipped, &rest, turn->err));
        NH_TRY(add_batch(turn, filler, rows->schema, rest, size));
    }
    return NH_OK;
}

static nh_status fill_cache(nh_py_turn *turn) {
    PyObject *capsule, *items;
    nh_cache_filler *filler;
    size_t to_skip, size = 0;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "OOn", &capsule, &items, &to_skip), turn->err));
    NH_TRY(find_filler(turn, capsule, &filler));
    NH_TRY(PyObject_TypeCheck(items, nh_py_rows_type)
               ? fill_with_rows(turn, filler, (nh_py_rows *)items, to_skip, &size)
               : fill_with_pickles(turn, filler, items, &size));
    return nh_py_give(turn, PyLong_FromSize_t(size));
}

static nh_status commit_filling(nh_py_turn *turn) {
    PyObject *capsule, *pairs;
    nh_cache_filler *filler;
    nh_options options;
    NH_TRY(nh_py_check(PyArg_ParseTuple(turn->args, "OO", &capsule, &pairs), turn->err));
    NH_TRY(find_filler(turn, capsule, &filler));
    NH_TRY(nh_py_draft_options(&(nh_py_drafter){.scratch = turn->scratch, .err = turn->err}, pairs, &options));
    NH_TRY_WITHOUT_GIL(nh_cache_filler_commit(filler, options, turn->err));
    return NH_OK;
}

static nh_status end_filling(nh_py_turn *turn) {
    filling *self = PyCapsule_GetPointer(PyTuple_GetItem(turn->args, 0), filler_name);
    NH_TRY(nh_py_check(self, turn->err));
    close_filling(self);
    return NH_OK;
}

// clang-format off
#define FUNCTIONS(FUNCTION) \
    FUNCTION(locate_cache) FUNCTION(make_fingerprint) FUNCTION(stored_fingerprint) FUNCTION(open_cache) \
    FUNCTION(start_filling) FUNCTION(fill_cache) FUNCTION(commit_filling) FUNCTION(end_filling)
// clang-format on
#define DEFINE(body)                                                                                                   \
    static PyObject *call_##body(PyObject *module NH_UNUSED, PyObject *args) {                                         \
        return nh_py_call_without_engine(body, args);                                                                  \
    }
#define ENTRY(body) {#body, call_##body, METH_VARARGS, NULL},
FUNCTIONS(DEFINE)
PyMethodDef nh_py_cache_functions[] = {FUNCTIONS(ENTRY){0}};
