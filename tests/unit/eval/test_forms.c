/* Random expressions give, on a batch, what a row-at-a-time model gives: the same values, and an error exactly when
 * some row reaches one. */
#include "eval/eval.h"
#include "support/random.h"
#include "support/test.h"

enum { COLUMNS = 4, MOST_ROWS = 140 };

typedef struct {
    uint64_t seed;
    nh_planner planner;
    nh_column columns[COLUMNS]; /* Booleans and bigints in turn. */
    nh_batch batch;
} trial;

static const nh_expr *random_expr(trial *self, bool is_number, int depth) {
    const nh_expr *expr, *args[5];
    if (depth == 0 || random_below(&self->seed, 5) == 0) {
        nh_column column = self->columns[2 * random_below(&self->seed, COLUMNS / 2) + is_number];
        assert_ok(nh_expr_column(&self->planner, column, &expr, &test_error));
        return expr;
    }
    static const char *const names[2][5] = {{"case", "coalesce", "<", "and", "or"}, {"case", "coalesce", "%"}};
    size_t choice = random_below(&self->seed, is_number ? 3 : 5);
    size_t count = choice == 2 ? 2 : 2 + random_below(&self->seed, 4);
    for (size_t i = 0; i < count; i++) {
        bool is_condition = choice == 0 && i % 2 == 0 && i + 1 < count;
        args[i] = random_expr(self, choice == 2 || (is_number && !is_condition), depth - 1);
    }
    assert_ok(nh_expr_call_named(&self->planner, names[is_number][choice], args, count, &expr, &test_error));
    return expr;
}

typedef struct {
    bool is_null, failed;
    int64_t number;
} value;

static value load(const nh_vector *vector, size_t row) {
    if (nh_vector_is_null(vector, row))
        return (value){.is_null = true};
    return (value){.number = nh_int_load(vector->type->layout, vector->values, nh_vector_slot(vector, row))};
}

static value model(const trial *self, const nh_expr *expr, size_t row);

static value model_form(const trial *self, const nh_expr *expr, size_t row) {
    nh_form form = expr->binding.function->form;
    bool saw_null = false;
    for (size_t i = 0; i < expr->arg_count; i += form == NH_FORM_CASE ? 2 : 1) {
        value arg = model(self, expr->args[i], row);
        if (arg.failed || (form == NH_FORM_CASE && i + 1 == expr->arg_count))
            return arg;
        if (form == NH_FORM_CASE && arg.number)
            return model(self, expr->args[i + 1], row);
        if (form != NH_FORM_CASE && !arg.is_null && (form == NH_FORM_COALESCE || arg.number == (form == NH_FORM_OR)))
            return arg;
        saw_null |= arg.is_null;
    }
    return saw_null || form >= NH_FORM_CASE ? (value){.is_null = true} : (value){.number = form == NH_FORM_AND};
}

static value model(const trial *self, const nh_expr *expr, size_t row) {
    if (expr->kind == NH_EXPR_COLUMN)
        return load(&self->batch.columns[expr->column.id - 1], row);
    if (expr->binding.function->form != NH_EAGER)
        return model_form(self, expr, row);
    value a = model(self, expr->args[0], row), b = model(self, expr->args[1], row);
    if (a.failed || b.failed || a.is_null || b.is_null)
        return (value){.is_null = true, .failed = a.failed || b.failed};
    if (nh_expr_is_call(expr, "<"))
        return (value){.number = a.number < b.number};
    return b.number == 0 ? (value){.failed = true} : (value){.number = b.number == -1 ? 0 : a.number % b.number};
}

static bool check(trial *self, const nh_expr *expr) {
    nh_eval_context context = {.arena = self->planner.arena, .settings = &(nh_settings){0}};
    nh_program *program;
    nh_batch out;
    assert_ok(nh_program_compile(&context, (nh_columns){self->columns, COLUMNS}, &expr, 1, &program, &test_error));
    bool failed = nh_program_run(program, context.arena, &self->batch, &out, &test_error) != NH_OK, must_fail = false;
    for (size_t row = 0; row < self->batch.row_count; row++) {
        value wanted = model(self, expr, row);
        must_fail |= wanted.failed;
        if (!failed) {
            assert_int_equal(load(out.columns, row).is_null, wanted.is_null);
            assert_int_equal(load(out.columns, row).number, wanted.number);
        }
    }
    assert_int_equal(failed, must_fail);
    return failed;
}

static void only_the_branches_taken_raise(NH_UNUSED void **state) {
    size_t failures = 0, rounds = 3000;
    for (uint64_t round = 0; round < rounds; round++) {
        nh_arena arena = nh_arena_empty(NULL);
        trial self = {.seed = round << 32, .planner = {.arena = &arena}};
        const nh_type *types[COLUMNS];
        for (uint32_t i = 0; i < COLUMNS; i++) {
            types[i] = nh_type_of(i % 2 ? NH_INT64 : NH_BOOLEAN);
            self.columns[i] = (nh_column){i + 1, "c", types[i]};
        }
        self.batch =
            random_batch(&self.seed, &arena, types, COLUMNS, 1 + random_below(&self.seed, round % 2 ? 6 : MOST_ROWS));
        failures += check(&self, random_expr(&self, round % 3 == 0, 3));
        nh_arena_free(&arena);
    }
    assert_in_range(failures, rounds / 20, rounds / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_branches_taken_raise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
