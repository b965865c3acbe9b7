/* binder.c: binds each relation once, inputs first. It keeps its own stack, since a frame may have thousands of steps.
 */
#include "query/bind/scope.h"

typedef struct {
    nh_dataset *dataset; /* Of a read that is open; it outlasts the scope. */
    const nh_scope *scope;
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

const nh_scope *nh_scope_of(const nh_binder *b, const nh_relation *relation) {
    const memo *known = find_memo(b, relation);
    return known && known->generation == b->generation ? known->scope : NULL;
}

nh_status nh_dataset_of(nh_binder *b, const nh_relation *relation, const nh_dataset **out) {
    memo *known;
    NH_TRY(ensure_memo(b, relation, &known));
    if (!known->dataset) {
        const nh_read *read = &relation->read;
        nh_dataset *dataset;
        NH_NEW(b->planner->arena, dataset, 1, b->err);
        NH_TRY(nh_dataset_open(b->planner->arena, read->format, read->paths.items, read->paths.count, read->options,
                               read->schema, dataset, b->err));
        known->dataset = dataset;
    }
    *out = known->dataset;
    return NH_OK;
}

static nh_bind_rule *const rules[NH_RELATION_KIND_COUNT] = {
    [NH_RELATION_READ] = nh_bind_read,
    [NH_RELATION_CHUNKS] = nh_bind_chunks,
    [NH_RELATION_VALUES] = nh_bind_values,
    [NH_RELATION_RANGE] = nh_bind_range,
    [NH_RELATION_TABLE] = nh_bind_table,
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
    [NH_RELATION_SORT_WITHIN] = nh_bind_sort,
    [NH_RELATION_REPARTITION] = nh_bind_sort,
};

/* Binds the relation, or fails with `wanted` set to what must come first. */
static nh_status bind_one(nh_binder *b, const nh_relation *relation) {
    const nh_scope *input = relation->input ? nh_scope_of(b, relation->input) : NULL;
    b->wanted = input ? NULL : relation->input;
    if (b->wanted)
        return NH_FAILED;
    nh_scope *scope;
    memo *known;
    nh_arena_reset(&b->scratch);
    NH_TAKE(b->planner->arena, scope, 1, b->err);
    NH_TRY(rules[relation->kind](b, relation, input, scope));
    NH_TRY(ensure_memo(b, relation, &known));
    known->scope = scope;
    known->generation = b->generation;
    return NH_OK;
}

typedef struct waiting {
    const nh_relation *relation;
    const struct waiting *next;
} waiting;

static nh_status bind_all(nh_binder *b, const nh_relation *root, nh_arena *arena) {
    const waiting first = {root, NULL};
    for (const waiting *top = &first; top;) {
        if (nh_scope_of(b, top->relation) || bind_one(b, top->relation) == NH_OK) {
            top = top->next;
            continue;
        }
        if (!b->wanted)
            return NH_FAILED;
        waiting *pushed;
        NH_TAKE(arena, pushed, 1, b->err);
        *pushed = (waiting){b->wanted, top};
        top = pushed;
    }
    return NH_OK;
}

nh_status nh_bind(nh_binder *binder, const nh_relation *relation, const nh_plan **out, nh_error *err) {
    nh_arena stack = nh_arena_empty(binder->scratch.budget);
    binder->err = err;
    nh_status status = bind_all(binder, relation, &stack);
    nh_arena_free(&stack);
    NH_TRY(status);
    *out = nh_scope_of(binder, relation)->plan;
    return NH_OK;
}

nh_status nh_run_while_binding(nh_binder *b, const nh_plan *plan, uint64_t most_rows, nh_chunk_list *rows) {
    if (!b->host.run)
        return nh_fail(b->err, "UNSUPPORTED_FEATURE", "this query needs a session to work out its columns");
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
    while (relation->input)
        relation = relation->input;
    const memo *known = find_memo(binder, relation);
    *out = (nh_datasets){0};
    if (known && known->dataset && known->dataset->provisional)
        NH_PUSH(arena, out->items, out->count, known->dataset, err);
    return NH_OK;
}

void nh_binder_forget(nh_binder *binder) { binder->generation++; }
