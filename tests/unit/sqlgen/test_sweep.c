/* Every row of PostgreSQL's spellings against our own kernels, value for value. The server may raise where we do not,
 * if its SQL says that it may. `sqlgen_sweep CALLS [NAMES]` tries more calls of each, and prints how often it raised.
 */
#include "data/gather.h"
#include "data/print.h"
#include "eval/eval.h"
#include "samples.h"
#include "support/random.h"
#include "unit/warehouse/database.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TRIALS = 16, MOST_GROUP_ROWS = 6, MOST_DRAWS = 3000 };
static size_t calls_wanted = 2;
static nh_spelling only;
static bool reports;

typedef struct {
    sampler from;
    nh_speller speller;
    const nh_expr *call;
    size_t agreed, raised, faults;
} sweep;

static nh_status name_column(void *context, nh_column column, nh_sql_column *out, nh_error *err) {
    *out = (nh_sql_column){.sql.precedence = NH_SQL_ATOM};
    return nh_sql_format(context, &out->sql.text, err, "c%u", column.id);
}

static const char *shown(nh_arena *arena, const nh_vector *value, size_t row) {
    nh_vector flat;
    nh_bytes bytes = {0};
    const char *text;
    assert_ok(nh_vector_flatten(arena, value, &flat, &test_error));
    nh_bytes_put(&bytes, nh_vector_is_null(value, row) ? "" : "=");
    nh_print_shown(&flat, row, NULL, &bytes);
    assert_ok(nh_bytes_finish(&bytes, arena, &text, &test_error));
    return text;
}

/* Gives a query's value, or why it failed: "raised" for an error in the data. So one round trip serves many. */
static const char attempt_function[] =
    "CREATE FUNCTION attempt(query text, INOUT value anyelement, OUT failure text) LANGUAGE plpgsql AS $$"
    " DECLARE form regtype; BEGIN"
    "  EXECUTE format('SELECT v, pg_typeof(v) FROM (%s) AS q(v)', query) INTO value, form;"
    "  IF form <> pg_typeof(value) THEN failure = 'it has the type ' || form; END IF;"
    " EXCEPTION WHEN data_exception OR feature_not_supported THEN failure = 'raised'; WHEN OTHERS THEN failure = "
    "SQLERRM; END $$";

/* Our own values can be out of the server's range, and its values out of ours, which the reader then refuses. */
static nh_status ask_server(nh_arena *arena, const char *query, const nh_type *type, nh_batch *out) {
    const nh_type *types[] = {type, nh_type_of(NH_STRING)};
    const char *names[] = {"value", "failure"};
    nh_query_request request = {
        .sql.text = query, .types = types, .names = names, .column_count = 2, .batch_rows = 100};
    nh_reader *reader;
    nh_batch batch;
    NH_TRY(nh_postgres_driver.open_reader(database, &request, &reader, &test_error));
    nh_status status = reader->next(reader, arena, &batch, &test_error);
    assert_ok(status == NH_OK ? nh_batch_new(arena, 2, batch.row_count, out, &test_error) : NH_OK);
    for (size_t i = 0; i < 2 && status == NH_OK; i++)
        assert_ok(nh_vector_copy(arena, &batch.columns[i], &out->columns[i], &test_error));
    if (status == NH_OK)
        status = reader->next(reader, arena, &batch, &test_error);
    reader->close(reader);
    return status;
}

/* Draws the rows, and gives them as SQL that the server cannot fold, with their numbers as i. */
static const char *draw_rows(sweep *state, size_t count, nh_batch *rows) {
    nh_bytes sql = {0};
    nh_bytes_put(&sql, "(SELECT * FROM (VALUES ");
    for (size_t row = 0; row < nh_max(count, 1); row++) {
        assert_ok(nh_batch_new(state->from.planner->arena, state->from.column_count, 1, &rows[row], &test_error));
        nh_bytes_printf(&sql, "%s(%zu", row ? ", " : "", row);
        for (size_t i = 0; i < state->from.column_count; i++) {
            const nh_type *type = state->from.columns[i].type;
            size_t twin = random_below(state->from.seed, 4 * row + 1);
            bool echoes = i && type == rows[row].columns[i - 1].type && random_below(state->from.seed, 5) == 0;
            rows[row].columns[i] = twin < row ? rows[twin].columns[i]
                                   : echoes   ? rows[row].columns[i - 1]
                                              : sample_value(&state->from, type);
            nh_sql literal;
            assert_ok(nh_spell_literal(&state->speller, &rows[row].columns[i], 0, &literal, &test_error));
            nh_bytes_printf(&sql, ", %s", literal.text);
        }
        nh_bytes_put(&sql, ")");
    }
    /* They come backwards, except for a sum of doubles, where what cancels depends on the order. */
    bool rounds = nh_type_is_float(state->call->type) && !nh_call_needs_order(state->call);
    nh_bytes_printf(&sql, ") AS v ORDER BY 1 %s LIMIT %zu) AS t(i", rounds ? "ASC" : "DESC", count);
    for (size_t i = 0; i < state->from.column_count; i++)
        nh_bytes_printf(&sql, ", c%zu", i + 1);
    nh_bytes_put(&sql, ")");
    const char *text;
    assert_ok(nh_bytes_finish(&sql, state->from.planner->arena, &text, &test_error));
    return text;
}

static nh_status compute(sweep *state, const nh_batch *rows, size_t count, nh_vector *out) {
    nh_arena *arena = state->from.planner->arena;
    nh_eval_context context = {.arena = arena, .settings = state->speller.settings};
    nh_columns input = {state->from.columns, state->from.column_count};
    const nh_expr *expr = state->call;
    nh_program *program;
    nh_batch values;
    if (!nh_expr_is_aggregate(expr)) {
        NH_TRY(nh_program_compile(&context, input, &expr, 1, &program, &test_error));
        NH_TRY(nh_program_run(program, arena, rows, &values, &test_error));
        *out = values.columns[0];
        return NH_OK;
    }
    const nh_aggregator *aggregator = &expr->binding.aggregator;
    nh_states states = {nh_arena_take_array(arena, 1, aggregator->state_bytes, true), 0, &(uint32_t){0}, arena};
    nh_call call;
    NH_TRY(nh_program_compile(&context, input, expr->args, expr->arg_count, &program, &test_error));
    NH_TRY(nh_call_open(&context, expr, &call, &test_error));
    call.scratch = arena;
    call.count = 1;
    for (size_t row = 0; row < count; row++) {
        NH_TRY(nh_program_run(program, arena, &rows[row], &values, &test_error));
        call.args = values.columns;
        NH_TRY(aggregator->update(&call, &states, &test_error));
    }
    call.args = NULL;
    NH_TRY(nh_vector_new(arena, expr->type, 1, out, &test_error));
    return aggregator->finish(&call, &states, out, &test_error);
}

/* An aggregate that may take its rows in any order rounds as it goes, and keeps either of two zeros. */
static bool differs_by_order(const nh_expr *call, const char *ours, const char *theirs) {
    if (!nh_expr_is_aggregate(call) || nh_call_needs_order(call) || !nh_type_is_float(call->type) || *ours != *theirs)
        return false;
    double a = strtod(ours + 1, NULL), b = strtod(theirs + 1, NULL);
    return a == b ? !nh_expr_is_call(call, "sum") : fabs(a - b) <= 1e-9 * fabs(a) + DBL_MIN;
}

typedef struct {
    const char *query, *attempt, *ours;
} trial;

static trial draw_trial(sweep *state, nh_sql sql, size_t row_count) {
    nh_arena *arena = state->from.planner->arena;
    nh_batch rows[MOST_GROUP_ROWS];
    nh_vector value;
    nh_sql null;
    trial drawn = {
        .query = nh_arena_printf(arena, "SELECT %s FROM %s LIMIT 1", sql.text, draw_rows(state, row_count, rows))};
    drawn.ours = compute(state, rows, row_count, &value) == NH_OK ? shown(arena, &value, 0) : "an error";
    assert_ok(nh_spell_null(&state->speller, state->call->type, &null, &test_error));
    drawn.attempt = nh_arena_printf(arena, "SELECT * FROM attempt($query$%s$query$, %s)", drawn.query, null.text);
    return drawn;
}

static void judge(sweep *state, nh_sql sql, const trial *tried, const char *theirs, bool failed) {
    bool is_right = failed ? sql.may_raise && strcmp(theirs, "=raised") == 0
                           : strcmp(tried->ours, theirs) == 0 || differs_by_order(state->call, tried->ours, theirs);
    if (!is_right && state->faults++ < 2)
        print_error("%s\n    as %s in %s: we give %s, the server %s\n", tried->query,
                    nh_type_label(state->call->type).text, nh_zone_name(state->speller.settings->zone), tried->ours,
                    theirs);
    state->agreed += !failed;
    state->raised += failed && strcmp(tried->ours, "an error") != 0;
}

static void run_trials(sweep *state, nh_sql sql, const trial *trials, size_t count) {
    nh_arena *arena = state->from.planner->arena;
    nh_bytes text = {0};
    const char *query;
    for (size_t i = 0; i < count; i++)
        nh_bytes_printf(&text, "%s%s", i ? " UNION ALL " : "", trials[i].attempt);
    assert_ok(nh_bytes_finish(&text, arena, &query, &test_error));
    nh_batch answers;
    if (ask_server(arena, query, state->call->type, &answers) == NH_OK) {
        assert_int_equal(answers.row_count, count);
        for (size_t i = 0; i < count; i++) {
            bool failed = !nh_vector_is_null(&answers.columns[1], i);
            judge(state, sql, &trials[i], shown(arena, &answers.columns[failed], i), failed);
        }
    } else if (count == 1) {
        judge(state, sql, trials, nh_error_is(&test_error, "WAREHOUSE_RAISED") ? "=raised" : test_error.message, true);
    } else {
        for (size_t i = 0; i < count; i++)
            run_trials(state, sql, &trials[i], 1);
    }
}

/* False if the row is not the one for the call. */
static bool try_call(sweep *state, const nh_spelling *row) {
    bool over_rows = nh_expr_is_aggregate(state->call);
    nh_call_clauses clauses = {.order = over_rows && nh_call_needs_order(state->call) ? "i" : NULL};
    if (over_rows && random_below(state->from.seed, 2))
        clauses = (nh_call_clauses){.over = "(ORDER BY i ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"};
    /* With no order, only a group of one row has one right answer. */
    size_t most_rows = MOST_GROUP_ROWS;
    if (clauses.order && random_below(state->from.seed, 5) == 0) {
        clauses.order = NULL;
        most_rows = 2;
    }
    nh_piece piece;
    const nh_spelling *used;
    if (nh_spell_call(&state->speller, state->call, clauses, &piece, &used, &test_error) != NH_OK || used != row)
        return false;
    if (!over_rows)
        assert_ok(nh_spell_value(&state->speller, state->call, &piece.sql, &test_error));
    trial trials[TRIALS];
    for (size_t i = 0; i < TRIALS; i++)
        trials[i] =
            draw_trial(state, piece.sql, over_rows ? random_below(state->from.seed, most_rows) + !!clauses.over : 1);
    run_trials(state, piece.sql, trials, TRIALS);
    return true;
}

static bool sweep_spelling(const nh_spelling *row, const char *name) {
    static const char *const zones[] = {"UTC", "-03:30", "America/New_York", "America/Sao_Paulo"};
    uint64_t seed = nh_hash_bytes(text_of("%s %s%32s", name, row->takes, ""), strlen(name) + strlen(row->takes));
    nh_arena arena = nh_arena_empty(NULL);
    nh_planner planner = {.arena = &arena};
    nh_settings settings = {.now = 1700000000123456};
    sweep state = {.from = {&planner, &seed}};
    state.speller = (nh_speller){&planner, &nh_postgres_spellings, &settings, true, name_column, &arena};
    size_t calls = 0;
    for (size_t draws = 0; draws < MOST_DRAWS && (calls < calls_wanted || !state.agreed); draws++) {
        assert_ok(nh_zone_find(zones[random_below(&seed, NH_COUNT_OF(zones))], &settings.zone, &test_error));
        state.call = sample_call(&state.from, row, name);
        calls += state.call && (state.from.column_count || !state.call->arg_count) && try_call(&state, row);
        nh_arena_free(&arena);
    }
    if (reports || !state.agreed)
        print_message("%s(%s): %zu answers, %zu raised by the server alone\n", name, row->takes, state.agreed,
                      state.raised);
    return state.agreed && !state.faults;
}

/* Helpers are tested by the rows that use them, and window functions through the workers, in test_functions.py. */
static void every_spelling_gives_our_answer_or_raises(NH_UNUSED void **state) {
    size_t failures = 0;
    execute(attempt_function);
    for (const nh_spelling_table *const *table = nh_postgres_spellings.tables; *table; table++)
        for (const nh_spelling *row = (*table)->rows; row < (*table)->rows + (*table)->count; row++)
            for (const char *at = row->names; *at && *at != '@'; at += strspn(at, " ")) {
                const char *name = text_of("%.*s", (int)strcspn(at, " "), at);
                const nh_function *function = &nh_cast_function;
                at += strlen(name);
                if (!strstr(name, "cast"))
                    assert_ok(nh_function_find(name, &function, &test_error));
                if (function->kind != NH_WINDOW && (!only.names || nh_spelling_has_name(&only, name)))
                    failures += !sweep_spelling(row, name);
            }
    assert_int_equal(failures, 0);
}

int main(int count, char **arguments) {
    reports = count > 1;
    calls_wanted = reports ? strtoul(arguments[1], NULL, 10) : calls_wanted;
    only.names = count > 2 ? arguments[2] : NULL;
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_spelling_gives_our_answer_or_raises)};
    return cmocka_run_group_tests(tests, create_database, drop_database);
}
