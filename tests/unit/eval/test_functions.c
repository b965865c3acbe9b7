/* The scalar functions of the catalog, bound and run as a job does it: they give the answers recorded from Spark, and
 * the same on a batch as row by row. */
#include "base/cpu.h"
#include "data/gather.h"
#include "data/print.h"
#include "eval/eval.h"
#include "support/random.h"
#include "support/test.h"
#include <stdlib.h>

enum { MOST_ARGS = 12 };
static const nh_settings utc = {0};

static const nh_type *read_type(const char *text, size_t length) {
    char *end;
    if (strncmp(text, "decimal(", 8) == 0) {
        long precision = strtol(text + 8, &end, 10);
        return nh_type_decimal((int)precision, (int)strtol(end + 1, &end, 10));
    }
    nh_kind kind = NH_NULL;
    while (kind == NH_DECIMAL ||
           nh_slice_compare(nh_slice_of(nh_type_label(nh_type_of(kind)).text), (nh_slice){text, length}))
        kind++;
    return nh_type_of(kind);
}

static const nh_expr *read_literal(nh_planner *planner, const char **text) {
    const char *value = strchr(*text, '\'') + 1, *end = strchr(value, '\'');
    const nh_type *type = read_type(*text, (size_t)(value - 1 - *text));
    const nh_expr *expr;
    *text = end + 1;
    if (strncmp(value, "NULL'", 5) == 0) {
        assert_ok(nh_expr_null(planner, type, &expr, &test_error));
        return expr;
    }
    assert_ok(nh_expr_text(planner, (nh_slice){value, (size_t)(end - value)}, &expr, &test_error));
    assert_ok(nh_expr_cast(planner, expr, type, &expr, &test_error));
    assert_ok(nh_eval_constant(planner, &utc, expr, &expr, &test_error));
    return expr;
}

/* A cast goes to the type of its second argument. */
static nh_status make_call(nh_planner *planner, const char *name, const nh_expr **args, size_t count,
                           const nh_expr **out) {
    if (count != 2 || !strstr(name, "cast"))
        return nh_expr_call_named(planner, name, args, count, out, &test_error);
    return (name[0] == 'c' ? nh_expr_cast : nh_expr_try_cast)(planner, args[0], args[1]->type, out, &test_error);
}

/* Reads type'value' or name(argument, ...). */
static nh_status read_expr(nh_planner *planner, const char **text, const nh_expr **out) {
    size_t length = strcspn(*text, "('"), count = 0;
    if ((*text)[length] == '\'' || strncmp(*text, "decimal(", 8) == 0) {
        *out = read_literal(planner, text);
        return NH_OK;
    }
    const char *name = nh_arena_text(planner->arena, *text, length);
    const nh_expr *args[MOST_ARGS];
    for (*text += length + 1; **text != ')'; *text += strspn(*text, ", "))
        NH_TRY(read_expr(planner, text, &args[count++]));
    ++*text;
    return make_call(planner, name, args, count, out);
}

/* Gives type'value', or the condition of the error. */
static const char *answer(nh_arena *arena, const char *question, const nh_settings *settings) {
    nh_planner planner = {.arena = arena};
    const nh_expr *expr;
    nh_vector printed;
    if (read_expr(&planner, &question, &expr) != NH_OK ||
        nh_eval_constant(&planner, settings, expr, &expr, &test_error) != NH_OK)
        return test_error.condition;
    assert_ok(nh_print_vector(arena, &expr->literal, settings->zone, &printed, &test_error));
    nh_slice text = nh_vector_is_null(&printed, 0) ? nh_slice_of("NULL") : nh_string_slice(printed.values);
    return nh_arena_printf(arena, "%s'%.*s'", nh_type_label(expr->type).text, (int)text.size, text.data);
}

static void check_answers(const char *const (*cases)[2], size_t count, const nh_settings *settings) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        nh_arena arena = nh_arena_empty(NULL);
        const char *given = answer(&arena, cases[i][0], settings);
        if (strcmp(given, cases[i][1]) != 0) {
            print_error("%s gives %s, not %s\n", cases[i][0], given, cases[i][1]);
            wrong++;
        }
        nh_arena_free(&arena);
    }
    assert_int_equal(wrong, 0);
}

static void answers_are_sparks(NH_UNUSED void **state) {
    static const char *const cases[][2] = {
#include "spark_answers.inc"
    };
    check_answers(cases, NH_COUNT_OF(cases), &utc);
}

static void conditions_skip_their_other_branch(NH_UNUSED void **state) {
    static const char *const cases[][2] = {
        {"nvl2(boolean'false', int'2', /(int'1', int'0'))", "double'2.0'"},
        {"nvl2(int'NULL', /(int'1', int'0'), int'3')", "double'3.0'"},
        {"IFNULL(int'1', %(int'1', int'0'))", "int'1'"},
        {"if(boolean'NULL', %(int'1', int'0'), decimal(2,1)'2.5')", "decimal(11,1)'2.5'"},
        {"if(int'1', int'2', int'3')", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"},
        {"get_field(named_struct(string'a', int'1', string'b', string'x'), int'1')", "string'x'"},
        {"get_field(named_struct(string'a', int'1'), int'1')", "FIELD_NOT_FOUND"},
        {"coalesse(int'1')", "UNRESOLVED_ROUTINE"},
    };
    check_answers(cases, NH_COUNT_OF(cases), &utc);
    assert_message_has("coalesce");
}

static void casts_follow_the_session_zone(NH_UNUSED void **state) {
    static const char *const cases[][2] = {
        {"cast(timestamp'2020-07-01 02:00:00', date'NULL')", "date'2020-06-30'"},
        {"cast(timestamp'2020-07-01 02:00:00', timestamp_ntz'NULL')", "timestamp_ntz'2020-06-30 22:00:00'"},
        {"cast(cast(date'1970-01-01', timestamp'NULL'), bigint'NULL')", "bigint'18000'"},
        {"=(timestamp'2020-01-01 05:00:00', string'2020-01-01')", "boolean'true'"},
    };
    nh_settings settings = {0};
    assert_ok(nh_zone_find("America/New_York", &settings.zone, &test_error));
    check_answers(cases, NH_COUNT_OF(cases), &settings);
}

/* Runs each row alone, as constants and without AVX2, and then all together. */
static void check_batch(nh_arena *arena, const nh_expr *expr, nh_columns columns, const nh_batch *batch) {
    nh_program *program;
    nh_batch together, row, alone;
    assert_ok(nh_program_compile(&(nh_eval_context){arena, &utc}, columns, &expr, 1, &program, &test_error));
    bool failed = nh_program_run(program, arena, batch, &together, &test_error) != NH_OK, some_row_failed = false;
    assert_true(!failed || (expr->flags & NH_MAY_FAIL));
    nh_cpu_allow_avx2(false);
    for (size_t i = 0; i < batch->row_count; i++) {
        assert_ok(nh_batch_slice(arena, batch, i, 1, &row, &test_error));
        for (size_t column = 0; column < row.column_count; column++) {
            assert_ok(nh_vector_copy(arena, &row.columns[column], &row.columns[column], &test_error));
            row.columns[column].encoding = NH_CONSTANT;
        }
        some_row_failed |= nh_program_run(program, arena, &row, &alone, &test_error) != NH_OK;
        if (failed || some_row_failed)
            continue;
        assert_ok(nh_batch_slice(arena, &together, i, 1, &row, &test_error));
        assert_batches_equal(&row, &alone);
    }
    nh_cpu_allow_avx2(true);
    assert_int_equal(failed, some_row_failed);
}

/* Gives whether the function takes the random types. */
static bool try_random_call(uint64_t *seed, nh_arena *arena, const char *name, size_t arg_count) {
    nh_planner planner = {.arena = arena};
    const nh_type *types[] = {random_type(seed, random_below(seed, 2)), random_type(seed, random_below(seed, 2))};
    types[1] = random_below(seed, 3) == 0 && !strstr(name, "cast") ? types[0] : types[1];
    nh_column columns[] = {{1, "a", types[0]}, {2, "b", types[1]}};
    const nh_expr *args[2], *expr;
    for (size_t i = 0; i < 2; i++)
        assert_ok(nh_expr_column(&planner, columns[i], &args[i], &test_error));
    if (make_call(&planner, name, args, arg_count, &expr) != NH_OK)
        return false;
    nh_batch batch = random_batch(seed, arena, types, 2, 1 + random_below(seed, random_below(seed, 2) ? 4 : 100));
    check_batch(arena, expr, (nh_columns){.items = columns, .count = 2}, &batch);
    return true;
}

static void check_random_calls(const char *const *names, size_t count, size_t arg_count) {
    uint64_t seed = arg_count;
    for (size_t i = 0; i < count; i++)
        for (size_t left = strstr(names[i], "cast") ? 1500 : 100; left > 0;) {
            nh_arena arena = nh_arena_empty(NULL);
            left -= try_random_call(&seed, &arena, names[i], arg_count);
            nh_arena_free(&arena);
        }
}

static void batches_agree_with_single_rows(NH_UNUSED void **state) {
    static const char *const unary[] = {"negative", "abs",    "round",     "floor", "ceil",
                                        "not",      "isnull", "isnotnull", "isnan", "size"};
    static const char *const binary[] = {"cast",
                                         "try_cast",
                                         "+",
                                         "-",
                                         "*",
                                         "/",
                                         "div",
                                         "%",
                                         "pmod",
                                         "try_add",
                                         "try_subtract",
                                         "try_multiply",
                                         "try_divide",
                                         "try_mod",
                                         "=",
                                         "!=",
                                         "<",
                                         "<=",
                                         ">",
                                         ">=",
                                         "<=>",
                                         "in",
                                         "nullif",
                                         "greatest",
                                         "least",
                                         "array",
                                         "map",
                                         "get_item",
                                         "element_at"};
    check_random_calls(unary, NH_COUNT_OF(unary), 1);
    check_random_calls(binary, NH_COUNT_OF(binary), 2);
}

static void every_entry_is_found_by_its_name(NH_UNUSED void **state) {
    size_t count;
    const nh_function_family *const *families = nh_function_families(&count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < families[i]->count; j++) {
            const nh_function *entry = &families[i]->functions[j], *found;
            assert_ok(nh_function_find(entry->name, &found, &test_error));
            assert_ptr_equal(found, entry);
            assert_non_null(entry->summary);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_sparks),
        cmocka_unit_test(conditions_skip_their_other_branch),
        cmocka_unit_test(casts_follow_the_session_zone),
        cmocka_unit_test(batches_agree_with_single_rows),
        cmocka_unit_test(every_entry_is_found_by_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
