/* binder.c: binds each relation once, inputs first. It keeps its own stack, since a frame may have thousands of steps.
 */
#include "formats/file_choice.h"
#include "formats/json/json.h"
#include "formats/options.h"
#include "query/bind/subquery.h"

typedef struct {
    nh_dataset *dataset;       /* Of a read that is open; it outlasts the scope. */
    const nh_relation *view;   /* Of a table, once it is found. It outlasts the scope too. */
    uint64_t waits_in_call;    /* The call of nh_bind in which the table last waited for its view. */
    const nh_relation **needs; /* What it reads, besides its first input. */
    size_t need_count;
    const nh_scope *scope; /* Unless it depends on an outer query. */
    uint64_t generation;
} memo;

static memo *find_memo(const nh_binder *b, const nh_relation *relation) {
    return nh_map_get(&b->memos, (uintptr_t)relation);
}

static nh_status ensure_memo(nh_binder *b, const nh_relation *relation, memo **out) {
    if ((*out = find_memo(b, relation)))
        return NH_OK;
    NH_NEW(b->planner->arena, *out, 1, b->err);

    return nh_map_put(b->planner->arena, &b->memos, (uintptr_t)relation, *out, b->err);
}

/* A scope that depends on an outer query makes its user, and every subquery on the way to that, depend on it too. */
static const nh_scope *find_correlated(nh_outer *outer, const nh_relation *relation) {
    if (!outer)
        return NULL;
    const nh_scope *scope = nh_map_get(&outer->scopes, (uintptr_t)relation);
    if (!scope && (scope = find_correlated(outer->parent, relation)))
        outer->uses_other = true;
    outer->is_used |= scope != NULL;
    return scope;
}

const nh_scope *nh_scope_of(const nh_binder *b, const nh_relation *relation) {
    const memo *known = find_memo(b, relation);
    if (known && known->scope && known->generation == b->generation)
        return known->scope;
    return find_correlated(b->outer, relation);
}

nh_status nh_note_need(nh_binder *b, const nh_relation *relation) {
    memo *user;
    NH_TRY(ensure_memo(b, b->current, &user));
    if (user->need_count == 0 || user->needs[user->need_count - 1] != relation)
        NH_PUSH(b->planner->arena, user->needs, user->need_count, relation, b->err);
    return NH_OK;
}

nh_status nh_need(nh_binder *b, const nh_relation *relation, nh_outer *outer, const nh_scope **out) {
    NH_TRY(nh_note_need(b, relation));
    if ((*out = nh_scope_of(b, relation)))
        return NH_OK;
    b->wanted = relation;
    b->wanted_in = outer;
    return NH_FAILED;
}

nh_status nh_view_of(nh_binder *b, const nh_relation *table, const nh_scope **out) {
    memo *known;
    NH_TRY(ensure_memo(b, table, &known));
    if (!known->view && b->host.find_view)
        NH_TRY(b->host.find_view(b->host.context, table->names, &known->view, b->err));
    *out = NULL;
    if (!known->view)
        return NH_OK;
    if (known->waits_in_call == b->call_count && !nh_scope_of(b, known->view))
        return nh_fail(b->err, "RECURSIVE_VIEW", "the view \"%s\" would read itself", nh_dotted_name(b, table->names));
    known->waits_in_call = b->call_count;
    return nh_need(b, known->view, NULL, out);
}

const nh_relation *nh_view_found(const nh_binder *binder, const nh_relation *table) {
    const memo *known = find_memo(binder, table);
    return known ? known->view : NULL;
}

const nh_dataset *nh_dataset_found(const nh_binder *binder, const nh_relation *read) {
    const memo *known = find_memo(binder, read);
    return known ? known->dataset : NULL;
}

nh_status nh_binder_set_read_settings(nh_binder *binder, nh_options settings, nh_error *err) {
    binder->read_settings = (nh_options){0};
    return nh_options_add(binder->planner->arena, &binder->read_settings, settings, err);
}

nh_status nh_dataset_of(nh_binder *b, const nh_relation *relation, const nh_dataset **out) {
    memo *known;
    NH_TRY(ensure_memo(b, relation, &known));
    if (!known->dataset) {
        const nh_read *read = &relation->read;
        nh_options options = read->options;
        NH_TRY(nh_options_add(b->planner->arena, &options, b->read_settings, b->err));
        NH_TRY(nh_settle_file_times(b->planner->arena, b->settings->zone, &options, b->err));
        nh_dataset *dataset;
        NH_NEW(b->planner->arena, dataset, 1, b->err);
        NH_TRY(nh_dataset_open(b->planner->arena, read->format, read->paths.items, read->paths.count, options,
                               read->schema, dataset, b->err));
        known->dataset = dataset;
    }
    *out = known->dataset;
    return NH_OK;
}

static nh_bind_rule *const rules[NH_RELATION_KIND_COUNT] = {
    [NH_RELATION_JOIN] = nh_bind_join,
    [NH_RELATION_BROADCAST] = nh_bind_broadcast,
    [NH_RELATION_UNION] = nh_bind_set,
    [NH_RELATION_INTERSECT] = nh_bind_set,
    [NH_RELATION_EXCEPT] = nh_bind_set,
    [NH_RELATION_CACHE] = nh_bind_cache,
    [NH_RELATION_DISK_CACHE] = nh_bind_cache,
    [NH_RELATION_READ_CACHE] = nh_bind_given,
    [NH_RELATION_LAST_LEVEL] = nh_bind_last_level,
    [NH_RELATION_RECURSION] = nh_bind_recursion,
    [NH_RELATION_READ] = nh_bind_read,
    [NH_RELATION_CHUNKS] = nh_bind_chunks,
    [NH_RELATION_GIVEN] = nh_bind_given,
    [NH_RELATION_VALUES] = nh_bind_values,
    [NH_RELATION_RANGE] = nh_bind_range,
    [NH_RELATION_TABLE] = nh_bind_table,
    [NH_RELATION_STORED] = nh_bind_stored,
    [NH_RELATION_SELECT] = nh_bind_select,
    [NH_RELATION_WITH_COLUMNS] = nh_bind_select,
    [NH_RELATION_DROP] = nh_bind_drop,
    [NH_RELATION_RENAME] = nh_bind_rename,
    [NH_RELATION_NAME_COLUMNS] = nh_bind_name_columns,
    [NH_RELATION_ALIAS] = nh_bind_alias,
    [NH_RELATION_FILTER] = nh_bind_filter,
    [NH_RELATION_GROUP] = nh_bind_select,
    [NH_RELATION_GROUP_BY] = nh_bind_select,
    [NH_RELATION_HAVING] = nh_bind_having,
    [NH_RELATION_DISTINCT] = nh_bind_distinct,
    [NH_RELATION_SORT] = nh_bind_sort,
    [NH_RELATION_LIMIT] = nh_bind_limit,
    [NH_RELATION_LATERAL_VIEW] = nh_bind_lateral_view,
    [NH_RELATION_PIVOT] = nh_bind_pivot,
    [NH_RELATION_UNPIVOT] = nh_bind_unpivot,
    [NH_RELATION_SUMMARY] = nh_bind_summary,
    [NH_RELATION_FILL_NULLS] = nh_bind_fill_nulls,
    [NH_RELATION_DROP_NULLS] = nh_bind_drop_nulls,
    [NH_RELATION_REPLACE] = nh_bind_replace,
    [NH_RELATION_DEDUPLICATE] = nh_bind_deduplicate,
    [NH_RELATION_TRANSFORM] = nh_bind_transform,
    [NH_RELATION_SAMPLE] = nh_bind_sample,
    [NH_RELATION_TAIL] = nh_bind_tail,
    [NH_RELATION_SORT_WITHIN] = nh_bind_sort,
    [NH_RELATION_REPARTITION] = nh_bind_sort,
};

static bool passes_concealed_on(nh_relation_kind kind) {
    switch (kind) {
    case NH_RELATION_SELECT:
    case NH_RELATION_WITH_COLUMNS:
    case NH_RELATION_DROP:
    case NH_RELATION_RENAME:
    case NH_RELATION_FILTER:
    case NH_RELATION_SORT:
    case NH_RELATION_SORT_WITHIN:
    case NH_RELATION_REPARTITION:
    case NH_RELATION_LIMIT:
    case NH_RELATION_LATERAL_VIEW:
    case NH_RELATION_CACHE: return true;
    default: return false;
    }
}

static bool uses_concealed(nh_relation_kind kind) {
    return passes_concealed_on(kind) || kind == NH_RELATION_GROUP || kind == NH_RELATION_GROUP_BY ||
           kind == NH_RELATION_JOIN;
}

/* Widens the projection with which a rule has dropped the concealed columns, and narrows it again. */
static nh_status pass_concealed_on(nh_binder *b, const nh_scope *concealed, nh_scope *scope) {
    const nh_plan *top = scope->plan;
    nh_items shown = {0}, rest = {0};
    nh_output *outputs;
    scope->concealed = NULL;
    if (top->kind != NH_PLAN_PROJECT || scope->grouped)
        return NH_OK;
    NH_NEW(&b->scratch, outputs, top->project.count + concealed->count, b->err);
    nh_copy(outputs, top->project.outputs, top->project.count * sizeof *outputs);
    for (size_t i = 0; i < concealed->count; i++) {
        outputs[top->project.count + i].expr = concealed->items[i]->expr;
        if (nh_columns_find(top->input->columns, concealed->items[i]->expr->column.id) == NH_NOT_FOUND)
            return NH_OK;
    }
    nh_plan draft = *top;
    draft.project = (nh_project){outputs, top->project.count + concealed->count};
    nh_scope both;
    NH_TRY(nh_plan_make(b->planner, &draft, &top, b->err));
    NH_TRY(nh_items_add_scope(b, &shown, scope));
    NH_TRY(nh_items_add_scope(b, &rest, concealed));
    NH_TRY(nh_scope_conceal(b, top, shown, rest, &both));
    scope->plan = both.plan;
    scope->concealed = both.concealed;
    return NH_OK;
}

static nh_status apply_rule(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_scope *concealed = input ? input->concealed : NULL;
    if (concealed) {
        nh_scope *given;
        NH_TAKE(b->planner->arena, given, 1, b->err);
        *given = uses_concealed(relation->kind) ? nh_scope_revealed(input) : *input;
        given->concealed = uses_concealed(relation->kind) ? concealed : NULL;
        input = given;
    }
    NH_TRY(rules[relation->kind](b, relation, input, out));
    out->broadcast |= input && input->broadcast && !relation->other;
    return concealed && passes_concealed_on(relation->kind) ? pass_concealed_on(b, concealed, out) : NH_OK;
}

/* Binds the relation, or fails with `wanted` set to what must come first. */
static nh_status bind_one(nh_binder *b, const nh_relation *relation) {
    if (b->outer)
        b->outer->is_used = false;
    else
        nh_arena_reset(&b->scratch);
    const nh_scope *input = relation->input ? nh_scope_of(b, relation->input) : NULL;
    b->current = relation;
    b->wanted = input ? NULL : relation->input;
    b->wanted_in = b->outer;
    if (b->wanted)
        return NH_FAILED;
    nh_scope *scope;
    memo *known;
    NH_NEW(b->planner->arena, scope, 1, b->err);
    NH_TRY(apply_rule(b, relation, input, scope));
    if (b->outer && b->outer->is_used)
        return nh_map_put(&b->scratch, &b->outer->scopes, (uintptr_t)relation, scope, b->err);
    NH_TRY(ensure_memo(b, relation, &known));
    known->scope = scope;
    known->generation = b->generation;
    return NH_OK;
}

typedef struct waiting {
    const nh_relation *relation;
    const struct waiting *next;
} waiting;

/* What belongs further out than the current subquery is left for the loop out there. */
static nh_status bind_all(nh_binder *b, const nh_relation *root, nh_arena *arena) {
    const waiting first = {root, NULL};
    for (const waiting *top = &first; top;) {
        if (nh_scope_of(b, top->relation) || bind_one(b, top->relation) == NH_OK) {
            top = top->next;
            continue;
        }
        if (!b->wanted || b->wanted_in != b->outer)
            return NH_FAILED;
        waiting *pushed;
        NH_TAKE(arena, pushed, 1, b->err);
        *pushed = (waiting){b->wanted, top};
        top = pushed;
    }
    return NH_OK;
}

nh_status nh_bind_within(nh_binder *b, nh_outer *outer, const nh_relation *query, const nh_scope **out) {
    const nh_relation *user = b->current;
    NH_TRY(nh_note_need(b, query));
    b->outer = outer;
    nh_status status = bind_all(b, query, &b->scratch);
    *out = nh_scope_of(b, query);
    b->outer = outer->parent;
    b->current = user;
    return status;
}

nh_status nh_bind(nh_binder *binder, const nh_relation *relation, const nh_plan **out, nh_error *err) {
    nh_arena stack = nh_arena_empty(binder->scratch.budget);
    binder->err = err;
    binder->call_count++;
    nh_status status = bind_all(binder, relation, &stack);
    nh_arena_free(&stack);
    NH_TRY(nh_udfs_note_root(binder, relation));
    NH_TRY(status);
    *out = nh_scope_of(binder, relation)->plan;
    return nh_expand_subqueries(binder, out);
}

nh_status nh_run_while_binding(nh_binder *b, const nh_plan *plan, uint64_t most_rows, nh_chunk_list *rows) {
    if (!b->host.run)
        return nh_fail(b->err, "UNSUPPORTED_FEATURE", "this query needs a session to work out its columns");
    bool correlated;
    NH_TRY(nh_expand_subqueries(b, &plan));
    NH_TRY(nh_is_correlated(b, plan, &correlated));
    if (correlated)
        return nh_fail(b->err, "UNSUPPORTED_FEATURE", "the columns of a subquery cannot depend on outer values");
    return b->host.run(b->host.context, plan, most_rows, rows, b->err);
}

void nh_binder_set_host(nh_binder *binder, nh_binder_host host) { binder->host = host; }

static void free_scratch(void *arena) { nh_arena_free(arena); }

nh_status nh_binder_new(nh_planner *planner, const nh_settings *settings, nh_binder **out, nh_error *err) {
    nh_binder *binder;
    NH_TAKE(planner->arena, binder, 1, err);
    *binder = (nh_binder){.planner = planner, .settings = settings, .scratch = nh_arena_empty(planner->arena->budget)};
    NH_TRY(nh_arena_defer(planner->arena, free_scratch, &binder->scratch, err));
    *out = binder;
    return NH_OK;
}

nh_status nh_binder_provisional(nh_binder *binder, const nh_relation *relation, nh_arena *arena, nh_datasets *out,
                                nh_error *err) {
    const nh_relation **found = NULL;
    size_t count = 0;
    nh_map seen = {0};
    *out = (nh_datasets){0};
    NH_PUSH(arena, found, count, relation, err);
    for (size_t i = 0; i < count; i++) {
        if (!(relation = found[i]) || nh_map_get(&seen, (uintptr_t)relation))
            continue;
        NH_TRY(nh_map_put(arena, &seen, (uintptr_t)relation, relation, err));
        if (relation->kind == NH_RELATION_DISK_CACHE && binder->host.has_final_types &&
            binder->host.has_final_types(binder->host.context, relation))
            continue;
        NH_PUSH(arena, found, count, relation->input, err);
        const memo *known = find_memo(binder, relation);
        for (size_t j = 0; known && j < known->need_count; j++)
            NH_PUSH(arena, found, count, known->needs[j], err);
        if (known && known->dataset && known->dataset->provisional)
            NH_PUSH(arena, out->items, out->count, known->dataset, err);
        if (relation->kind == NH_RELATION_STORED && relation->stored->provisional)
            NH_PUSH(arena, out->tables, out->table_count, relation->stored, err);
    }
    return NH_OK;
}

nh_status nh_binder_may_gain_columns(nh_binder *binder, const nh_relation *relation, bool *out, nh_error *err) {
    nh_arena scratch = nh_arena_empty(NULL);
    nh_datasets datasets;
    nh_status status = nh_binder_provisional(binder, relation, &scratch, &datasets, err);
    *out = false;
    for (size_t i = 0; status == NH_OK && i < datasets.count; i++)
        *out |= nh_dataset_may_gain_columns(datasets.items[i]);
    nh_arena_free(&scratch);
    return status;
}

nh_status nh_require_all_fields(nh_binder *b) {
    bool may_gain;
    NH_TRY(nh_binder_may_gain_columns(b, b->current, &may_gain, b->err));
    return may_gain ? nh_fail(b->err, "TYPE_WIDENED", "a struct may have fields that its sample had not") : NH_OK;
}

void nh_binder_forget(nh_binder *binder) { binder->generation++; }
