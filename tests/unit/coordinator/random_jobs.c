#include "random_jobs.h"

uint64_t seed;

size_t below(size_t end) { return nh_random_next(&seed) % end; }

static const nh_plan *random_source(void) {
    if (below(5) == 0)
        return make((nh_plan){.kind = NH_PLAN_RANGE, .range = {0, 1, below(40), {.name = "r"}}});
    uint64_t sizes[3];
    for (size_t i = 0; i < NH_COUNT_OF(sizes); i++)
        sizes[i] = below(4) == 0 ? 0 : below(150);
    return scan_files("r", sizes, below(NH_COUNT_OF(sizes) + 1), below(3) == 0);
}

static const nh_plan *random_steps(const nh_plan *node, bool *has_limit) {
    for (size_t steps = below(3); steps > 0; steps--) {
        size_t choice = below(9);
        if (choice < 3) {
            node = sort(node, "r");
        } else if (choice < 6) {
            node = sort(aggregate(node, "r", NULL), "r"); /* Groups come in no particular order. */
        } else if (choice < 8) {
            node = limit(node, below(2) * below(10), below(8) == 0 ? NH_NO_LIMIT : below(30));
            *has_limit = true;
        } else {
            node = aggregate(node, NULL, user_call(NH_AGGREGATE, column(node, "r")));
        }
    }
    return node;
}

static const nh_plan *random_join(const nh_plan *left, const nh_plan *right) {
    static const nh_join_kind kinds[] = {NH_JOIN_INNER, NH_JOIN_RIGHT, NH_JOIN_LEFT,
                                         NH_JOIN_FULL,  NH_JOIN_SEMI,  NH_JOIN_ANTI};
    nh_join_kind kind = kinds[below(NH_COUNT_OF(kinds))];
    right = project(right, {column(right, "r"), "r", .id = nh_planner_new_id(&planner)});
    bool has_key = kind == NH_JOIN_INNER || below(6) > 0;
    nh_plan draft = *join_first(kind, left, has_key ? right : limit(right, 0, below(3)), has_key);
    draft.join.broadcast = below(4) == 0 ? below(3) : NH_NO_SIDE;
    const nh_plan *node = make(draft);
    return sort(below(3) == 0 ? aggregate(node, "r", NULL) : node, "r");
}

static const nh_plan *random_inputs(int depth, bool *has_limit) {
    if (depth == 0 || below(2))
        return random_steps(random_source(), has_limit);
    const nh_plan *left = random_inputs(depth - 1, has_limit);
    const nh_plan *right = below(4) == 0 ? left : random_inputs(depth - 1, has_limit);
    if (below(2))
        return random_steps(below(3) ? unite(left, right) : repartition(unite(left, right), below(4), true), has_limit);
    *has_limit = true; /* A join may leave rows unread too. */
    /* These leave the sides in hash partitions. */
    left = below(4) == 0 ? aggregate(left, "r", NULL) : below(6) == 0 ? repartition(left, 3, false) : left;
    return random_join(left, right);
}

void submit_random_job(nh_job_id id, job_story *story) {
    const nh_plan *shared = random_inputs(2, &story->has_limit), *roots[MOST_ROOTS];
    size_t count = below(3) == 0 ? 1 + below(MOST_ROOTS) : 1;
    for (size_t i = 0; i < count; i++) {
        roots[i] = random_steps(shared, &story->has_limit);
        if (i > 0 || below(2))
            roots[i] = write_to(roots[i], "/output");
    }
    assert_ok(sim_submit(id, roots, count, (nh_tuning){.split_bytes = 8 + below(80), .skip_optimizer = below(2)}));
}
