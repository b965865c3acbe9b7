#include "data/compare.h"
#include "data/gather.h"
#include "functions/function.h"
#include "support/random.h"
#include "support/test.h"
#include <math.h>

typedef struct {
    nh_arena *arena;
    nh_binding binding;
    nh_vector *args;
} use;

/* Constant arguments count as literals. */
static use bind_to(nh_arena *arena, const char *name, nh_vector *args, size_t count) {
    use self = {arena, {.arg_count = count}, args};
    const nh_vector **constants = nh_arena_take(arena, count * sizeof(void *));
    self.binding.arg_types = nh_arena_take(arena, count * sizeof(void *));
    self.binding.constants = constants;
    for (size_t i = 0; i < count; i++) {
        self.binding.arg_types[i] = args[i].type;
        constants[i] = args[i].encoding == NH_CONSTANT ? &args[i] : NULL;
    }
    assert_ok(nh_function_find(name, &self.binding.function, &test_error));
    assert_ok(nh_function_bind(arena, &self.binding, &test_error));
    return self;
}

static nh_states new_state(use *self, size_t rows) {
    return (nh_states){nh_arena_take_array(self->arena, 1, self->binding.aggregator.state_bytes, true), 0,
                       nh_arena_take_array(self->arena, rows + 1, sizeof(uint32_t), true), self->arena};
}

static nh_vector read_state(use *self, const nh_states *state, bool saving) {
    const nh_aggregator *aggregator = &self->binding.aggregator;
    nh_call call = {.binding = &self->binding, .scratch = self->arena, .count = 1};
    nh_vector value;
    assert_ok(
        nh_vector_new(self->arena, saving ? aggregator->saved_type : self->binding.result, 1, &value, &test_error));
    assert_ok((saving ? aggregator->save : aggregator->finish)(&call, state, &value, &test_error));
    assert_ok(nh_vector_copy(self->arena, &value, &value, &test_error));
    return value;
}

static nh_states fold(use *self, size_t first, size_t count) {
    nh_states state = new_state(self, count);
    nh_batch args = {0, self->binding.arg_count, self->args};
    assert_ok(nh_batch_slice(self->arena, &args, first, count, &args, &test_error));
    nh_call call = {.binding = &self->binding, .scratch = self->arena, .count = count, .args = args.columns};
    if (count > 0)
        assert_ok(self->binding.aggregator.update(&call, &state, &test_error));
    return state;
}

static nh_vector result_at_once(use *self) {
    nh_states state = fold(self, 0, self->args->count);
    return read_state(self, &state, false);
}

static nh_vector result_in_parts(use *self, uint64_t *seed) {
    nh_states state = new_state(self, 1);
    for (size_t first = 0, total = self->args->count, count; first < total; first += count) {
        count = nh_min(random_below(seed, total / 2 + 2), total - first);
        nh_states part = fold(self, first, count);
        nh_vector saved = read_state(self, &part, true);
        nh_call call = {.binding = &self->binding, .scratch = self->arena, .count = 1, .args = &saved};
        assert_ok(self->binding.aggregator.merge(&call, &state, &test_error));
    }
    return read_state(self, &state, false);
}

static nh_vector doubles(nh_arena *arena, size_t count) {
    nh_vector values;
    assert_ok(nh_vector_new(arena, nh_type_of(NH_DOUBLE), count, &values, &test_error));
    return values;
}

static nh_vector fraction(nh_arena *arena, double value) {
    nh_vector literal;
    assert_ok(nh_vector_scalar(arena, nh_type_of(NH_DOUBLE), &value, &literal, &test_error));
    return literal;
}

static double number(nh_vector value) { return *(const double *)value.values; }

static void splitting_changes_no_answer(NH_UNUSED void **state) {
    static const struct {
        const char *name;
        nh_kind first; /* NH_NULL: any type. */
        char second;   /* A Key, a Fraction, or none. */
    } cases[] = {{"collect_list", NH_NULL, 0},  {"collect_set", NH_NULL, 0},
                 {"mode", NH_NULL, 0},          {"max_by", NH_NULL, 'k'},
                 {"min_by", NH_NULL, 'k'},      {"approx_count_distinct", NH_NULL, 0},
                 {"listagg", NH_STRING, 0},     {"median", NH_FLOAT, 0},
                 {"percentile", NH_INT64, 'f'}, {"percentile_approx", NH_DATE, 'f'},
                 {"bit_and", NH_INT8, 0},       {"try_sum", NH_INT64, 0}};
    for (uint64_t round = 0; round < 1200; round++) {
        uint64_t seed = round;
        nh_arena arena = nh_arena_empty(NULL);
        size_t which = round % NH_COUNT_OF(cases), count = random_below(&seed, 150);
        const nh_type *type = cases[which].first ? nh_type_of(cases[which].first) : random_orderable_type(&seed, 2);
        nh_vector args[] = {random_flat_vector(&seed, &arena, type, count),
                            cases[which].second == 'k'
                                ? random_flat_vector(&seed, &arena, random_orderable_type(&seed, 1), count)
                                : fraction(&arena, (double)random_below(&seed, 11) / 10)};
        use self = bind_to(&arena, cases[which].name, args, cases[which].second ? 2 : 1);
        nh_vector whole = result_at_once(&self), merged = result_in_parts(&self, &seed);
        assert_vectors_equal(&merged, &whole);
        nh_arena_free(&arena);
    }
}

static void a_set_has_each_value_once(NH_UNUSED void **state) {
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        nh_arena arena = nh_arena_empty(NULL);
        nh_vector values = random_flat_vector(&seed, &arena, random_orderable_type(&seed, 2), 120);
        use self = bind_to(&arena, "collect_set", &values, 1);
        nh_vector set = result_at_once(&self);
        size_t distinct = 0;
        for (size_t row = 0; row < values.count; row++) {
            size_t first = 0;
            while (nh_compare_rows(&values, first, &values, row) != 0)
                first++;
            if (first == row && !nh_vector_is_null(&values, row))
                assert_int_equal(nh_compare_rows(&values, row, set.children, distinct++), 0);
        }
        assert_int_equal(set.children->count, distinct);
        nh_arena_free(&arena);
    }
}

/* Sums of squares would lose every digit here. */
static void moments_survive_a_large_mean(NH_UNUSED void **state) {
    static const struct {
        const char *name;
        size_t arg_count;
        double expected;
    } cases[] = {{"var_pop", 1, 3}, {"skewness", 1, 1.1547005}, {"kurtosis", 1, -0.6666667}, {"covar_pop", 2, -6},
                 {"corr", 2, -1},   {"regr_slope", 2, -0.5}};
    uint64_t seed = 1;
    nh_arena arena = nh_arena_empty(NULL);
    nh_vector args[] = {doubles(&arena, 4000), doubles(&arena, 4000)};
    for (size_t i = 0; i < args->count; i++) {
        ((double *)args[0].values)[i] = 1e9 + (i >= 3000 ? 4 : 0);
        ((double *)args[1].values)[i] = 1e9 - (i >= 3000 ? 8 : 0);
    }
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        use self = bind_to(&arena, cases[i].name, args, cases[i].arg_count);
        assert_true(fabs(number(result_at_once(&self)) - cases[i].expected) < 1e-4);
        assert_true(fabs(number(result_in_parts(&self, &seed)) - cases[i].expected) < 1e-4);
    }
    nh_arena_free(&arena);
}

static void approximations_keep_their_promise(NH_UNUSED void **state) {
    enum { COUNT = 300007 }; /* A prime, so that the values are all those below it. */
    uint64_t seed = 1;
    nh_arena arena = nh_arena_empty(NULL);
    nh_vector args[] = {doubles(&arena, COUNT), fraction(&arena, 0.3)};
    for (size_t i = 0; i < COUNT; i++)
        ((double *)args->values)[i] = (double)(i * 104729 % COUNT);
    use exact = bind_to(&arena, "percentile", args, 2), rough = bind_to(&arena, "percentile_approx", args, 2);
    assert_true(fabs(number(result_in_parts(&exact, &seed)) - 0.3 * (COUNT - 1)) < 1e-6);
    assert_true(fabs(number(result_in_parts(&rough, &seed)) - 0.3 * COUNT) <= COUNT / 10000.0 + 1);
    nh_states summary = fold(&rough, 0, COUNT);
    assert_in_range(read_state(&rough, &summary, true).children[1].children->count, 1, COUNT / 3);

    args[1] = fraction(&arena, 0.02);
    for (args->count = 10; args->count < COUNT; args->count *= 2) {
        use counter = bind_to(&arena, "approx_count_distinct", args, 2);
        int64_t estimate = *(int64_t *)result_in_parts(&counter, &seed).values;
        assert_true(fabs((double)estimate / (double)args->count - 1) < 0.06);
    }
    nh_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_changes_no_answer),
        cmocka_unit_test(a_set_has_each_value_once),
        cmocka_unit_test(moments_survive_a_large_mean),
        cmocka_unit_test(approximations_keep_their_promise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
