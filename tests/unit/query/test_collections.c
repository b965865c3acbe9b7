/* The functions of arrays, maps and JSON on random columns of random types, in every encoding and with spans in any
 * order: each agrees with another way to compute the same thing, and with itself on one row at a time. */
#include "data/gather.h"
#include "eval/eval.h"
#include "support/random.h"
#include "workbench.h"

/* Two arrays, a value of their element type, and a small integer. */
enum { COLUMNS = 4, MOST_ROWS = 40 };

static const nh_relation *table_of(const nh_type *const *types) {
    static const char *const names[COLUMNS] = {"a", "b", "v", "n"};
    const nh_term *columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        nh_term null = {.kind = NH_TERM_LITERAL};
        assert_ok(nh_vector_null(&bench.arena, types[i], &null.literal, &test_error));
        assert_ok(nh_term_alias(&bench.arena, make_term(null), names[i], &columns[i], &test_error));
    }
    return make_relation(
        (nh_relation){.kind = NH_RELATION_SELECT, .input = query("SELECT 1"), .terms = {columns, COLUMNS}});
}

static nh_vector evaluate(const nh_relation *table, const char *sql, const nh_batch *input) {
    const nh_plan *plan = plan_of(step(table, NH_RELATION_SELECT, sql));
    nh_eval_context context = {.arena = &bench.arena, .settings = &bench.settings};
    nh_program *program;
    nh_batch whole, part, single;
    assert_ok(
        nh_program_compile(&context, plan->input->columns, &plan->project.outputs[0].expr, 1, &program, &test_error));
    assert_ok(nh_program_run(program, &bench.arena, input, &whole, &test_error));
    for (size_t row = 0; row < input->row_count; row++) {
        assert_ok(nh_batch_slice(&bench.arena, input, row, 1, &part, &test_error));
        assert_ok(nh_program_run(program, &bench.arena, &part, &single, &test_error));
        assert_ok(nh_batch_slice(&bench.arena, &whole, row, 1, &part, &test_error));
        assert_batches_equal(&single, &part);
    }
    return whole.columns[0];
}

static void assert_same(const nh_relation *table, const char *left, const char *right, const nh_batch *input) {
    nh_vector a = evaluate(table, left, input), b = evaluate(table, right, input);
    assert_vectors_equal(&a, &b);
}

static const nh_relation *random_table(uint64_t *seed, const nh_type *element, nh_batch *rows) {
    const nh_type *types[COLUMNS] = {[2] = element, nh_type_of(NH_INT8)};
    assert_ok(nh_type_list(element, &types[0], &test_error));
    types[1] = types[0];
    *rows = random_batch(seed, &bench.arena, types, COLUMNS, 1 + random_below(seed, MOST_ROWS));
    return table_of(types);
}

#define IS_FIRST "(x, i) -> NOT exists(slice(a, 1, i), y -> y <=> x)"
#define KEYS "array_distinct(array_compact(a))"

static void functions_agree_with_lambdas(void **state) {
    static const char *const pairs[][2] = {
        {"array_distinct(a)", "filter(a, " IS_FIRST ")"},
        {"array_union(a, b)", "array_distinct(flatten(array(a, b)))"},
        {"array_intersect(a, b)", "IF(b IS NULL, NULL, filter(array_distinct(a), x -> exists(b, y -> x <=> y)))"},
        {"array_except(a, b)", "IF(b IS NULL, NULL, filter(array_distinct(a), x -> forall(b, y -> NOT x <=> y)))"},
        {"arrays_overlap(a, b)", "IF(b IS NULL, NULL, exists(a, x -> exists(b, y -> x = y)))"},
        {"array_remove(a, v)", "IF(v IS NULL, NULL, filter(a, x -> NOT x <=> v))"},
        {"array_sort(a)",
         "array_sort(a, (x, y) -> CASE WHEN x <=> y THEN 0 WHEN x < y OR y IS NULL THEN -1 ELSE 1 END)"},
        {"sort_array(a, false)", "reverse(sort_array(shuffle(a)))"},
        {"array_min(a)", "get(array_sort(a), 0)"},
        {"array_max(a)", "try_element_at(sort_array(a), -1)"},
        {"reverse(a)", "aggregate(a, slice(a, 1, 0), (s, x) -> array_prepend(s, x))"},
        {"array_insert(a, 2, v)", "concat(array(get(a, 0), v), slice(a, 2, 1000))"},
        {"array_repeat(v, abs(n % 4))", "transform(slice(array(1, 2, 3), 1, abs(n % 4)), x -> v)"},
        {"transform(arrays_zip(a, b), z -> z.b)", "zip_with(a, b, (x, y) -> y)"},
        {"map_from_arrays(" KEYS ", " KEYS ")[v]", "IF(array_contains(a, v), v, NULL)"},
        {"map_entries(map_from_entries(transform(" KEYS ", x -> (x, n)))).key", KEYS},
        {"with_field(struct(a, struct(n) AS s), 's.v', v)", "struct(a, struct(n, v) AS s)"},
        {"drop_fields(struct(a, struct(n, v) AS s), 's.N', 'a', 'none')", "struct(struct(v) AS s)"},
    };
    (void)state;
    for (uint64_t trial = 0; trial < 40; trial++) {
        uint64_t seed = trial;
        nh_batch rows;
        const nh_type *element = random_orderable_type(&seed, 2);
        const nh_relation *table =
            random_table(&seed, element->kind == NH_NULL ? nh_type_of(NH_INT32) : element, &rows);
        for (size_t i = 0; i < NH_COUNT_OF(pairs); i++)
            assert_same(table, pairs[i][0], pairs[i][1], &rows);
    }
}

#define SCHEMA "array<struct<s:string,d:double,x:decimal(20,3),b:binary,l:array<bigint>,t:struct<f:boolean>>>"

static void json_reads_back_and_survives_damage(void **state) {
    (void)state;
    const nh_type *type;
    assert_ok(nh_sql_type(&bench.arena, SCHEMA, &type, &test_error));
    for (uint64_t trial = 0; trial < 30; trial++) {
        uint64_t seed = trial;
        nh_batch rows;
        const nh_relation *table = random_table(&seed, type->fields[0].type, &rows);
        assert_same(table, "from_json(to_json(a), '" SCHEMA "')", "a", &rows);
        assert_same(table, "get_json_object(to_json(a), '$[1].s')", "get(a, 1).s", &rows);
        assert_same(table, "json_array_length(to_json(a))", "size(a)", &rows);
        assert_same(table, "from_json(left(to_json(a), least(n, length(to_json(a)) - 1)), '" SCHEMA "')",
                    "IF(false, a, NULL)", &rows);
        evaluate(table, "from_json(concat(left(to_json(a), n), right(to_json(b), n)), '" SCHEMA "')", &rows);
    }
}

static void mistakes_are_named(void **state) {
    (void)state;
    assert_columns(query("SELECT with_field(struct(1 AS `a.b`, 2 AS c), '`A.b`', 'x') AS s"),
                   "s struct<`A.b`:string,c:int>");
    assert_fails(try_sql("SELECT with_field(struct(1 AS a), 'b.c', 1)"), "FIELD_NOT_FOUND");
    assert_fails(try_sql("SELECT with_field(struct(1 AS a), 'a.c', 1)"), "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE");
    assert_fails(try_sql("SELECT drop_fields(struct(1 AS a), 'a')"), "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS");
    assert_fails(try_sql("SELECT transform(array(1), x -> sum(x))"), "UNSUPPORTED_EXPR_FOR_OPERATOR");
    assert_fails(try_sql("SELECT from_json('{}', 'a int', map('locale', 'fr'))"), "UNSUPPORTED_OPTION");
}

int main(void) {
    const struct CMUnitTest tests[] = {bench_test(functions_agree_with_lambdas),
                                       bench_test(json_reads_back_and_survives_damage), bench_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
