#include "plans.h"
#include <stdio.h>

static nh_arena arena;
nh_planner planner = {.arena = &arena};

int reset_planner(NH_UNUSED void **state) {
    nh_arena_free(&arena);
    return 0;
}

void *take(size_t count, size_t item_size) {
    void *items = nh_arena_take_array(&arena, count, item_size, true);
    assert_non_null(items);
    return items;
}

static nh_status accept_write(NH_UNUSED const nh_type *schema, NH_UNUSED nh_options options, NH_UNUSED nh_error *err) {
    return NH_OK;
}

static nh_status survey_schema(const nh_type **out, nh_error *err) {
    return nh_type_struct(LIST(nh_field, {"a", nh_type_of(NH_INT64)}, {"b", nh_type_of(NH_INT64)}), out, err);
}

const nh_format test_format = {.name = "test",
                               .extension = ".test",
                               .guesses_start = true,
                               .survey_schema = survey_schema,
                               .check_write = accept_write};

const nh_expr *column(const nh_plan *node, const char *name) {
    const nh_expr *expr = NULL;
    for (size_t i = 0; !expr && i < node->columns.count; i++)
        if (strcmp(node->columns.items[i].name, name) == 0)
            assert_ok(nh_expr_column(&planner, node->columns.items[i], &expr, &test_error));
    assert(expr);
    return expr;
}

const nh_expr *number(int64_t value) {
    const nh_expr *expr;
    assert_ok(nh_expr_scalar(&planner, nh_type_of(NH_INT64), &value, &expr, &test_error));
    return expr;
}

const nh_expr *call_with(const char *name, const nh_expr *const *args, size_t count) {
    const nh_expr *expr;
    assert_ok(nh_expr_call_named(&planner, name, args, count, &expr, &test_error));
    return expr;
}

const nh_expr *user_call(nh_function_kind kind, const nh_expr *arg) {
    nh_user_function function = {"user", kind, arg->type, kind == NH_AGGREGATE ? arg->type : NULL};
    const nh_expr *expr;
    assert_ok(nh_expr_user(&planner, &function, &arg, 1, &expr, &test_error));
    return expr;
}

const nh_plan *make(nh_plan draft) {
    const nh_plan *node;
    assert_ok(nh_plan_make(&planner, &draft, &node, &test_error));
    return node;
}

const nh_plan *scan_files(const char *letters, const uint64_t *sizes, size_t count, bool provisional) {
    nh_field *fields = take(strlen(letters), sizeof *fields);
    for (size_t i = 0; letters[i]; i++) {
        fields[i].name = nh_arena_text(&arena, &letters[i], 1);
        fields[i].type = nh_type_of(letters[i] == 'd' ? NH_DOUBLE : NH_INT64);
        if (letters[i] == 'l')
            assert_ok(nh_type_list(fields[i].type, &fields[i].type, &test_error));
    }
    nh_file *files = take(count, sizeof *files);
    for (size_t i = 0; i < count; i++)
        files[i] = (nh_file){.path = "/input", .size = sizes[i]};
    nh_dataset dataset = {.format = &test_format, .files = files, .file_count = count, .provisional = provisional};
    assert_ok(nh_type_struct(fields, strlen(letters), &dataset.schema, &test_error));
    return make((nh_plan){.kind = NH_PLAN_SCAN, .scan.dataset = dataset});
}

const nh_plan *scan(const char *letters) { return scan_files(letters, LIST(uint64_t, 100 << 20), false); }

const nh_plan *filter(const nh_plan *input, const nh_expr *condition) {
    return make((nh_plan){.kind = NH_PLAN_FILTER, .input = input, .condition = condition});
}

const nh_plan *project_outputs(const nh_plan *input, const nh_output *outputs, size_t count) {
    return make((nh_plan){.kind = NH_PLAN_PROJECT, .input = input, .project = {outputs, count}});
}

const nh_plan *aggregate(const nh_plan *input, const char *key, const nh_expr *function) {
    nh_output keys = {.expr = key ? column(input, key) : NULL}, functions = {.expr = function, .name = "r"};
    nh_aggregate draft = {NH_AGGREGATE_COMPLETE, &keys, key != NULL, &functions, function != NULL};
    return make((nh_plan){.kind = NH_PLAN_AGGREGATE, .input = input, .aggregate = draft});
}

const nh_plan *sort(const nh_plan *input, const char *key) {
    nh_sort_key keys = {.column = column(input, key)->column.id};
    return make((nh_plan){.kind = NH_PLAN_SORT, .input = input, .sort = {&keys, 1, NH_NO_LIMIT}});
}

const nh_plan *limit(const nh_plan *input, uint64_t offset, uint64_t count) {
    return make((nh_plan){.kind = NH_PLAN_LIMIT, .input = input, .limit = {offset, count}});
}

const nh_plan *join_first(nh_join_kind kind, const nh_plan *left, const nh_plan *right, bool has_key) {
    nh_join_key key = {.left = left->columns.items->id, .right = right->columns.items->id};
    nh_join join = {kind, .keys = &key, .key_count = has_key, .kept = &key.left, .kept_count = 1};
    return make((nh_plan){NH_PLAN_JOIN, LIST(const nh_plan *, left, right), .join = join});
}

const nh_plan *unite(const nh_plan *first, const nh_plan *second) {
    return make((nh_plan){NH_PLAN_UNION, LIST(const nh_plan *, first, second), .united = {0}});
}

const nh_plan *repartition(const nh_plan *input, size_t count, bool only_merges) {
    return make((nh_plan){NH_PLAN_REPARTITION, .input = input, .repartition = {count, .only_merges = only_merges}});
}

const nh_plan *write_to(const nh_plan *input, const char *path) {
    return make((nh_plan){.kind = NH_PLAN_WRITE, .input = input, .write = {.format = &test_format, .path = path}});
}

const char *shape(const nh_plan *node) {
    static const char *const names[NH_PLAN_KIND_COUNT] = {
        "scan",      "values", "range", "filter", "project", "generate",    "aggregate",
        "sort",      "limit",  "join",  "union",  "window",  "repartition", "local_sort",
        "transform", "write",  "table", "query",  "send",    "receive"};
    static char text[256];
    size_t size = 0;
    for (; node && size < sizeof text; node = node->input)
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%s", size > 0 ? " " : "", names[node->kind]);
    return text;
}
