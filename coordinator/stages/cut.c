/* cut.c: cuts a plan into stages. Going up from the leaves, nodes join a fragment until one needs rows that other
 * tasks hold; a sender then closes the fragment as a stage, and a receiver starts the next. */
#include "coordinator/dag.h"
#include "coordinator/optimizer/optimizer.h"
#include "coordinator/stages/split.h"

typedef struct {
    nh_stage stage;        /* So far. */
    uint64_t source_bytes; /* Of the sources behind it: all that is known of its size before it runs. */
} fragment;

typedef struct {
    nh_planner *planner;
    nh_tuning tuning;
    nh_capacity capacity;
    nh_stages stages;
} cutter;

static fragment start_fragment(const nh_plan *leaf, bool single, uint64_t source_bytes) {
    return (fragment){{.plan = leaf, .root = NH_NOT_FOUND, .single = single, .rows_wanted = NH_NO_LIMIT}, source_bytes};
}

static nh_status extend(cutter *cut, fragment *part, nh_plan draft, nh_error *err) {
    draft.input = part->stage.plan;
    return nh_plan_make(cut->planner, &draft, &part->stage.plan, err);
}

static nh_status add_stage(cutter *cut, const fragment *part, nh_error *err) {
    NH_PUSH(cut->planner->arena, cut->stages.items, cut->stages.count, part->stage, err);
    return NH_OK;
}

/* Closes the fragment with a sender, and replaces it with the receiver. */
static nh_status shuffle(cutter *cut, fragment *part, nh_exchange exchange, bool single, nh_error *err) {
    nh_plan receive = {.kind = NH_PLAN_RECEIVE, .exchange = exchange};
    receive.exchange.columns = part->stage.plan->columns;
    receive.exchange.partition_count = 0;
    size_t *sender;
    NH_TAKE(cut->planner->arena, sender, 1, err);
    *sender = cut->stages.count;
    NH_TRY(extend(cut, part, (nh_plan){.kind = NH_PLAN_SEND, .exchange = exchange}, err));
    NH_TRY(add_stage(cut, part, err));

    const nh_plan *receiver;
    NH_TRY(nh_plan_make(cut->planner, &receive, &receiver, err));
    *part = start_fragment(receiver, single, part->source_bytes);
    part->stage.inputs = sender;
    part->stage.input_count = 1;
    return NH_OK;
}

static nh_status gather(cutter *cut, fragment *part, nh_error *err) {
    return shuffle(cut, part, (nh_exchange){.route = NH_ROUTE_GATHER}, true, err);
}

static nh_status shuffle_by_leading_columns(cutter *cut, fragment *part, size_t key_count, nh_error *err) {
    nh_sort_key *keys;
    NH_NEW(cut->planner->arena, keys, key_count, err);
    for (size_t i = 0; i < key_count; i++)
        keys[i].column = part->stage.plan->columns.items[i].id;
    nh_exchange exchange = {.route = NH_ROUTE_HASH,
                            .keys = keys,
                            .key_count = key_count,
                            .partition_count = nh_hash_partition_count(part->source_bytes, cut->capacity)};
    return shuffle(cut, part, exchange, false, err);
}

static nh_status cut_aggregate(cutter *cut, fragment *part, nh_plan node, nh_error *err) {
    size_t key_count = node.aggregate.key_count;
    node.aggregate.mode = NH_AGGREGATE_PARTIAL;
    NH_TRY(extend(cut, part, node, err));
    part->stage.pays_per_task = key_count > 0;
    NH_TRY(key_count > 0 ? shuffle_by_leading_columns(cut, part, key_count, err) : gather(cut, part, err));
    node.aggregate.mode = NH_AGGREGATE_FINAL;
    return extend(cut, part, node, err);
}

static nh_status cut_sort(cutter *cut, fragment *part, nh_plan node, nh_error *err) {
    if (node.sort.limit == NH_NO_LIMIT) {
        nh_exchange exchange = {.route = NH_ROUTE_RANGE, .keys = node.sort.keys, .key_count = node.sort.key_count};
        return shuffle(cut, part, exchange, false, err);
    }
    NH_TRY(extend(cut, part, node, err));
    part->stage.pays_per_task = true;
    NH_TRY(gather(cut, part, err));
    return extend(cut, part, node, err);
}

static nh_status cut_limit(cutter *cut, fragment *part, nh_plan node, nh_error *err) {
    part->stage.rows_wanted = nh_limit_end(node.limit);
    if (part->stage.rows_wanted != NH_NO_LIMIT)
        NH_TRY(extend(cut, part, (nh_plan){.kind = NH_PLAN_LIMIT, .limit = {.count = part->stage.rows_wanted}}, err));
    NH_TRY(gather(cut, part, err));
    return extend(cut, part, node, err);
}

/* Puts the node on top of its input's fragment. */
static nh_status add_node(cutter *cut, fragment *part, const nh_plan *node, nh_error *err) {
    if (!part->stage.single) {
        switch (node->kind) {
        case NH_PLAN_AGGREGATE: return cut_aggregate(cut, part, *node, err);
        case NH_PLAN_SORT: return cut_sort(cut, part, *node, err);
        case NH_PLAN_LIMIT: return cut_limit(cut, part, *node, err);
        default: break;
        }
    }
    return nh_plan_with_inputs(cut->planner, node, &part->stage.plan, &part->stage.plan, err);
}

static nh_status check_node(const nh_plan *node, nh_error *err) {
    bool is_cut = node->kind == NH_PLAN_SEND || node->kind == NH_PLAN_RECEIVE ||
                  (node->kind == NH_PLAN_AGGREGATE && node->aggregate.mode != NH_AGGREGATE_COMPLETE);
    if (is_cut)
        return nh_fail(err, "INVALID_PLAN", "a job's plan cannot hold a shuffle or half of an aggregate");
    return NH_OK;
}

static nh_status cut_node(cutter *cut, const nh_dag *dag, fragment *parts, size_t position, nh_error *err) {
    const nh_plan *node = dag->nodes[position]->plan;
    fragment *part = &parts[position];
    NH_TRY(check_node(node, err));
    if (node->input_count == 0) {
        uint64_t bytes = nh_source_bytes(node);
        *part = start_fragment(node, nh_fits_one_task(bytes, cut->tuning), bytes);
        part->stage.source = node;
        return NH_OK;
    }
    *part = parts[nh_dag_position(dag, node->input)];
    NH_TRY(add_node(cut, part, node, err));
    /* A shared step runs once, and each of its users reads the output. A bare source is cheaper to read again. */
    if (dag->nodes[position]->use_count > 1 && node->kind != NH_PLAN_WRITE && part->stage.plan->input_count > 0)
        return shuffle(cut, part, (nh_exchange){.route = NH_ROUTE_GATHER}, part->stage.single, err);
    return NH_OK;
}

static nh_status cut_roots(cutter *cut, const nh_plan *const *roots, size_t root_count, nh_error *err) {
    nh_dag dag;
    NH_TRY(nh_dag_list(cut->planner->arena, roots, root_count, &dag, err));
    fragment *parts;
    NH_TAKE(cut->planner->arena, parts, dag.count, err);
    for (size_t i = 0; i < dag.count; i++)
        NH_TRY(cut_node(cut, &dag, parts, i, err));

    size_t result_count = 0;
    for (size_t i = 0; i < root_count; i++) {
        fragment part = parts[nh_dag_position(&dag, roots[i])];
        part.stage.root = i;
        if (roots[i]->kind != NH_PLAN_WRITE) {
            if (++result_count > 1)
                return nh_fail(err, "INVALID_PLAN", "a job can return the rows of only one plan");
            NH_TRY(extend(cut, &part, (nh_plan){.kind = NH_PLAN_SEND, .exchange = {.route = NH_ROUTE_GATHER}}, err));
        }
        NH_TRY(add_stage(cut, &part, err));
    }
    return NH_OK;
}

nh_status nh_stages_plan(nh_planner *planner, const nh_job *job, nh_capacity capacity, nh_stages *out, nh_error *err) {
    const nh_plan **roots;
    NH_TAKE(planner->arena, roots, job->root_count, err);
    nh_copy(roots, job->roots, job->root_count * sizeof *roots);
    if (job->tuning.skip_optimizer)
        NH_TRY(nh_make_runnable(planner, roots, job->root_count, err));
    else
        NH_TRY(nh_optimize(planner, &job->settings, roots, job->root_count, err));
    cutter cut = {.planner = planner, .tuning = job->tuning, .capacity = capacity};
    NH_TRY(cut_roots(&cut, roots, job->root_count, err));
    *out = cut.stages;
    return NH_OK;
}
