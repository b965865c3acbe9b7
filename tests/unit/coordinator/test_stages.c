/* Cutting plans into stages, sizing their tasks, and explaining them. */
#include "coordinator/stages/split.h"
#include "plans.h"

enum { MB = 1 << 20 };
static const nh_capacity four_slots = {4, 256 * MB};

static nh_stages cut_roots(const nh_plan *const *roots, size_t count) {
    nh_stages stages;
    assert_ok(
        nh_stages_plan(&planner, &(nh_job){.roots = roots, .root_count = count}, four_slots, &stages, &test_error));
    return stages;
}

static nh_stages cut(const nh_plan *root) { return cut_roots(&root, 1); }

static nh_shares source_shares(const nh_plan *root, uint64_t split_bytes) {
    nh_splitter splitter = {planner.arena, cut(root).items, {.split_bytes = split_bytes}, four_slots, 0};
    nh_shares shares;
    assert_ok(nh_split_source(&splitter, &shares, &test_error));
    return shares;
}

static void assert_two_stages(const nh_plan *root, const char *first, nh_route route, const char *second, bool single) {
    nh_stages stages = cut(root);
    assert_int_equal(stages.count, 2);
    assert_string_equal(shape(stages.items[0].plan), first);
    assert_int_equal(stages.items[0].plan->exchange.route, route);
    assert_string_equal(shape(stages.items[1].plan), second);
    assert_int_equal(stages.items[1].single, single);
}

static void cuts_where_rows_must_meet(NH_UNUSED void **state) {
    const nh_plan *input = scan("a");
    const nh_expr *total = user_call(NH_AGGREGATE, column(input, "a"));
    const char *partial = "send aggregate scan", *final = "send aggregate receive";
    assert_two_stages(aggregate(input, "a", total), partial, NH_ROUTE_HASH, final, false);
    assert_two_stages(aggregate(input, NULL, total), partial, NH_ROUTE_GATHER, final, true);
    assert_two_stages(write_to(sort(input, "a"), "/output"), "send scan", NH_ROUTE_RANGE, "write receive", false);
    assert_two_stages(limit(sort(input, "a"), 0, 5), "send sort scan", NH_ROUTE_GATHER, "send sort receive", true);
    assert_two_stages(limit(input, 2, 5), "send limit scan", NH_ROUTE_GATHER, "send limit receive", true);
    assert_two_stages(sort(aggregate(input, NULL, total), "r"), partial, NH_ROUTE_GATHER, "send sort aggregate receive",
                      true);
}

static void small_input_needs_no_shuffle(NH_UNUSED void **state) {
    const nh_plan *root = sort(aggregate(scan_files("a", LIST(uint64_t, 1000, 0, 2000), false), "a", NULL), "a");
    assert_int_equal(cut(root).count, 1);
    nh_shares shares = source_shares(root, 0);
    assert_int_equal(shares.count, 1);
    assert_int_equal(shares.items[0].split_count, 2);
    assert_int_equal(source_shares(scan_files("a", NULL, 0, false), 0).count, 1);
}

static void a_shared_step_is_one_stage_with_several_readers(NH_UNUSED void **state) {
    const nh_plan *input = scan("a"), *shared = project(input, {user_call(NH_SCALAR, column(input, "a")), "b"});
    nh_stages stages = cut_roots(LIST(const nh_plan *, write_to(shared, "/first"), write_to(shared, "/second")));
    assert_int_equal(stages.count, 3);
    for (size_t i = 1; i < stages.count; i++) {
        assert_string_equal(shape(stages.items[i].plan), "write receive");
        assert_int_equal(stages.items[i].inputs[0].sender, 0);
        assert_int_equal(stages.items[i].root, i - 1);
    }
}

static void sizes_shares_for_their_stage(NH_UNUSED void **state) {
    const nh_plan *input = scan_files("a", LIST(uint64_t, 300 * MB, 100 * MB), false);
    nh_shares shares = source_shares(aggregate(input, "a", NULL), 0);
    assert_int_equal(shares.count, four_slots.slots);
    for (size_t i = 0; i < shares.count; i++)
        assert_int_equal(shares.items[i].bytes, 100 * MB);
    shares = source_shares(sort(input, "a"), 0);
    assert_true(shares.count > four_slots.slots && shares.count % four_slots.slots == 0);
    assert_true(source_shares(limit(input, 0, 5), 0).items[0].bytes <= MB);
    assert_int_equal(source_shares(input, 10 * MB).count, 40);
}

static void shares_cover_the_largest_range(NH_UNUSED void **state) {
    const nh_plan *input = make((nh_plan){.kind = NH_PLAN_RANGE, .range = {INT64_MIN, 1, UINT64_MAX}});
    nh_shares shares = source_shares(limit(input, 0, 5), 0);
    uint64_t covered = 0;
    for (size_t i = 0; i < shares.count; covered = shares.items[i++].end)
        assert_true(shares.items[i].first == covered && shares.items[i].end > covered);
    assert_true(covered == UINT64_MAX && shares.count < 100000);
}

static void results_of_the_largest_range_start_small(NH_UNUSED void **state) {
    nh_shares shares = source_shares(make((nh_plan){.kind = NH_PLAN_RANGE, .range = {0, 1, INT64_MAX}}), 0);
    uint64_t before = 0;
    for (size_t i = 0; i + 1 < shares.count; before += shares.items[i++].bytes)
        assert_true(shares.items[i].bytes <= 8 * MB + before / 100);
    assert_true(shares.items[shares.count - 1].end == INT64_MAX && shares.count < 200000);
}

static const nh_plan *small_scan(const char *letters) { return scan_files(letters, LIST(uint64_t, 1000), false); }

/* The routes of the last stage's inputs: "h" for hashed, "g" for gathered, and "w" for whole. */
static const char *last_inputs(const nh_plan *root) {
    nh_stages stages = cut(root);
    const nh_stage *last = &stages.items[stages.count - 1];
    char *text = take(last->input_count + 1, 1);
    for (size_t i = 0; i < last->input_count; i++)
        text[i] = "ghrw"[last->inputs[i].whole ? 3 : stages.items[last->inputs[i].sender].plan->exchange.route];
    return text;
}

static void broadcasts_only_where_that_is_valid(NH_UNUSED void **state) {
    for (nh_join_kind kind = 0; kind < NH_JOIN_KIND_COUNT; kind++) {
        bool needs_right = kind == NH_JOIN_RIGHT || kind == NH_JOIN_FULL;
        bool needs_left = kind != NH_JOIN_INNER && kind != NH_JOIN_RIGHT;
        assert_string_equal(last_inputs(join_first(kind, scan("a"), small_scan("b"), true)), needs_right ? "hh" : "w");
        assert_string_equal(last_inputs(join_first(kind, small_scan("a"), scan("b"), true)), needs_left ? "hh" : "w");
        assert_string_equal(last_inputs(join_first(kind, scan("a"), scan("b"), true)), "hh");
        assert_string_equal(last_inputs(join_first(kind, scan("a"), scan("b"), false)),
                            kind == NH_JOIN_FULL ? "ww" : "w");
    }
    nh_plan hinted = *join_first(NH_JOIN_LEFT, scan("a"), scan("b"), true);
    hinted.join.broadcast = NH_RIGHT_SIDE;
    assert_string_equal(last_inputs(make(hinted)), "w");
}

static void reuses_a_partitioning(NH_UNUSED void **state) {
    const nh_plan *left = scan("a"), *right = scan("b");
    assert_int_equal(cut(aggregate(join_first(NH_JOIN_LEFT, left, right, true), "a", NULL)).count, 3);
    assert_int_equal(cut(aggregate(join_first(NH_JOIN_FULL, left, right, true), "a", NULL)).count, 4);
    assert_int_equal(cut(join_first(NH_JOIN_FULL, aggregate(left, "a", NULL), right, true)).count, 3);
}

static void small_branches_share_a_task(NH_UNUSED void **state) {
    const nh_plan *all = make((nh_plan){.kind = NH_PLAN_RANGE, .range = {0, 1, 1}}), *row = all;
    for (size_t i = 0; i < 1000; i++)
        all = unite(all, row);
    assert_int_equal(cut(all).count, 1);
    assert_string_equal(last_inputs(unite(unite(scan("a"), scan("a")), scan("a"))), "ggg");
}

static void steps_above_a_union_run_in_its_branches(NH_UNUSED void **state) {
    const nh_plan *all = unite(unite(scan("a"), scan("a")), scan("a"));
    assert_string_equal(last_inputs(aggregate(all, "a", NULL)), "hhh");
    assert_string_equal(shape(cut(aggregate(all, "a", NULL)).items[0].plan), "send aggregate project scan");
    assert_int_equal(cut(limit(all, 0, 5)).items[2].rows_wanted, 5);
    const nh_plan *random = project(all, {.expr = user_call(NH_SCALAR, column(all, "a")), .name = "b"});
    assert_string_equal(shape(cut(random).items[0].plan), "send scan");
}

static void each_user_of_a_scan_reads_its_own_columns(NH_UNUSED void **state) {
    const nh_plan *input = scan("abc");
    nh_stages stages =
        cut(unite(project(input, {.expr = column(input, "a")}), project(input, {.expr = column(input, "c")})));
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(stages.items[i].source->columns.count, 1);
}

static nh_shares shuffle_shares(const nh_plan *root, const nh_partition_report *partitions, size_t count) {
    nh_stages stages = cut(root);
    nh_sent sent = {1, 1, partitions, count};
    nh_shuffle shuffle = {&stages.items[0].plan->exchange, &sent, 1, false};
    nh_shares shares;
    assert_ok(nh_split_stage((nh_splitter){planner.arena, &stages.items[1], {0}, four_slots, 0}, &shuffle, &shares,
                             &test_error));
    return shares;
}

static void joins_hash_partitions_by_their_size(NH_UNUSED void **state) {
    const nh_plan *root = aggregate(scan("a"), "a", NULL);
    const size_t sizes[][2] = {{0, 1}, {1000, 1}, {MB / 4, 4}, {50 * MB, 16}};
    for (size_t i = 0; i < NH_COUNT_OF(sizes); i++) {
        nh_partition_report partitions[16];
        for (size_t p = 0; p < NH_COUNT_OF(partitions); p++)
            partitions[p] = (nh_partition_report){.chunk_count = 1, .bytes = sizes[i][0]};
        assert_int_equal(shuffle_shares(root, partitions, NH_COUNT_OF(partitions)).count, sizes[i][1]);
    }
}

static void makes_the_partitions_that_are_asked_for(NH_UNUSED void **state) {
    nh_partition_report partitions[] = {{1, 1, .bytes = MB}, {1, 1, .bytes = 8}, {0}, {1, 1, .bytes = 8}};
    assert_int_equal(shuffle_shares(write_to(repartition(scan("a"), 4, false), "/output"), partitions, 4).count, 3);
    assert_int_equal(shuffle_shares(write_to(repartition(scan("a"), 1, true), "/output"), partitions, 1).count, 1);
    assert_int_equal(source_shares(repartition(scan("a"), 5, true), 0).count, 5);
}

static void picks_bounds_from_the_first_keys(NH_UNUSED void **state) {
    const nh_plan *root = write_to(sort(scan("a"), "a"), "/output");
    static const char letters[] = "abcdefgh";
    nh_slice keys[8];
    for (size_t i = 0; i < NH_COUNT_OF(keys); i++)
        keys[i] = (nh_slice){&letters[i], 1};
    nh_partition_report run = {NH_COUNT_OF(keys), .bytes = 8 * MB, .first_keys = keys};
    nh_shares shares = shuffle_shares(root, &run, 1);
    assert_int_equal(shares.count, 4);
    assert_memory_equal(shares.items[2].lower.data, "e", 1);

    nh_shuffle shuffle = {&(nh_exchange){.route = NH_ROUTE_RANGE}, &(nh_sent){1, 1, &run, 1}, 1, false};
    nh_task_input input;
    const uint64_t *bytes;
    assert_ok(nh_share_inputs(planner.arena, &shuffle, 1, &shares.items[2], &input, &bytes, &test_error));
    assert_int_equal(input.segments[0].first_chunk, 3); /* "d" may end with an "e". */
    assert_int_equal(input.segments[0].chunk_count, 3);

    for (size_t i = 0; i < NH_COUNT_OF(keys); i++)
        keys[i] = keys[0];
    assert_int_equal(shuffle_shares(root, &run, 1).count, 1);
}

static void explains_tasks_and_exchanges(NH_UNUSED void **state) {
    nh_bytes bytes = {0};
    const char *text;
    assert_ok(nh_stages_explain(cut(aggregate(scan("a"), "a", NULL)), (nh_tuning){0}, four_slots, &bytes, &test_error));
    assert_ok(nh_bytes_finish(&bytes, planner.arena, &text, &test_error));
    assert_non_null(strstr(text, "Stage 1: 4 tasks over 104.9 MB\n"));
    assert_non_null(strstr(text, "hash partitions of stage 1; gives the result\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_where_rows_must_meet),
        cmocka_unit_test(small_input_needs_no_shuffle),
        cmocka_unit_test(a_shared_step_is_one_stage_with_several_readers),
        cmocka_unit_test(sizes_shares_for_their_stage),
        cmocka_unit_test(shares_cover_the_largest_range),
        cmocka_unit_test(joins_hash_partitions_by_their_size),
        cmocka_unit_test(results_of_the_largest_range_start_small),
        cmocka_unit_test(broadcasts_only_where_that_is_valid),
        cmocka_unit_test(reuses_a_partitioning),
        cmocka_unit_test(small_branches_share_a_task),
        cmocka_unit_test(steps_above_a_union_run_in_its_branches),
        cmocka_unit_test(each_user_of_a_scan_reads_its_own_columns),
        cmocka_unit_test(makes_the_partitions_that_are_asked_for),
        cmocka_unit_test(picks_bounds_from_the_first_keys),
        cmocka_unit_test(explains_tasks_and_exchanges),
    };
    return cmocka_run_group_tests(tests, NULL, reset_planner);
}
