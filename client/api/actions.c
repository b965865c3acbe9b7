/* actions.c: the verbs that write, show, count and describe a frame. */
#include "api/session.h"
#include "formats/options.h"
#include "query/parser.h"
#include "session/console.h"
#include "session/output.h"
#include "session/table.h"

/* The expression that joins with tabs the columns that are not keys. */
static nh_status line_term(nh_arena *arena, size_t column_count, const bool *is_key, const nh_term **out,
                           nh_error *err) {
    const nh_term **parts, *value_or_empty[2];
    size_t count = 1;
    NH_NEW(arena, parts, column_count + 1, err);
    NH_TRY(nh_sql_expression(arena, "'\\t'", &parts[0], err));
    NH_TRY(nh_sql_expression(arena, "''", &value_or_empty[1], err));
    for (size_t i = 0; i < column_count; i++) {
        const nh_term *column;
        if (is_key[i])
            continue;
        NH_TRY(nh_term_position(arena, i, &column, err));
        nh_term cast = {.kind = NH_TERM_CAST, .args = {&column, 1}, .type = nh_type_of(NH_STRING)};
        NH_TRY(nh_term_make(arena, &cast, &value_or_empty[0], err));
        NH_TRY(nh_term_call(arena, "coalesce", (nh_terms){value_or_empty, 2}, &parts[count++], err));
    }
    NH_TRY(nh_term_call(arena, "concat_ws", (nh_terms){parts, count}, out, err));
    return nh_term_alias(arena, *out, "value", out, err);
}

/* Gives the action a column of lines, followed by the keys of its folders. */
static nh_status select_lines(nh_arena *arena, nh_columns columns, nh_action *action, nh_error *err) {
    const char *names = NULL;
    nh_options others = action->output.options;
    nh_output_keys keys;
    const nh_term **terms;
    NH_TRY(nh_options_take(arena, &others, &(nh_option_slot){"partitionBy", &names}, 1, err));
    NH_TRY(nh_find_output_keys(arena, columns, names, &keys, err));
    NH_TAKE(arena, terms, keys.count + 1, err);
    NH_TRY(line_term(arena, columns.count, keys.is_key, &terms[0], err));
    for (size_t i = 0; i < keys.count; i++)
        NH_TRY(nh_term_position(arena, keys.items[i], &terms[i + 1], err));
    nh_relation lines = {.kind = NH_RELATION_SELECT, .input = action->relation, .terms = {terms, keys.count + 1}};
    return nh_relation_make(arena, &lines, &action->relation, err);
}

static nh_status write_frame(const nh_frame *frame, const char *format, const char *const *path_and_options,
                             nh_error *err) {
    nh_session *session = frame->session;
    nh_file_arguments arguments;
    NH_TRY(nh_parse_file_arguments(session->arena, format, path_and_options, false, &arguments, err));
    nh_action action = {.relation = frame->relation,
                        .output = {.format = arguments.format, .options = arguments.options, .path = arguments.path}};
    if (strcmp(format, "text") == 0) {
        nh_columns columns;
        NH_TRY(nh_engine_columns(session->engine, frame->relation, &columns, err));
        NH_TRY(select_lines(session->arena, columns, &action, err));
    }
    return nh_save_files(session->engine, action, session->explain, err);
}

bool nh_frame_save(const char *at, nh_frame *frame, const char *format, const char *const *path_and_options) {
    return nh_begin_call_on(at, frame) &&
           nh_end_call(at, frame->session, write_frame(frame, format, path_and_options, &frame->session->error));
}

static nh_status show(const nh_frame *frame, int64_t count, nh_error *err) {
    nh_result *result;
    NH_TRY(nh_frame_start(frame, &result, err));
    nh_table_style style = {.row_limit = count, .zone = nh_engine_zone(frame->session->engine)};
    nh_status status = result ? nh_write_table(result, style, nh_console_sink(), err) : NH_OK;
    nh_result_close(result);
    return status;
}

bool nh_frame_show(const char *at, nh_frame *frame, int64_t count) {
    /* One more row tells whether there are more. */
    frame = nh_frame_limit(at, frame, count < 0 || count == INT64_MAX ? count : count + 1);
    return nh_begin_call_on(at, frame) && nh_end_call(at, frame->session, show(frame, count, &frame->session->error));
}

int64_t nh_frame_count(const char *at, nh_frame *frame) {
    nh_rows *rows = nh_frame_collect(at, nh_groups_aggregate(at, nh_frame_group(at, frame, NULL), "count(*)", NULL));
    int64_t count = 0;
    while (nh_next(rows))
        count = nh_get_int64(rows, 0);
    return frame && nh_begin_call(frame->session) ? count : -1;
}

static nh_status print_schema(const nh_frame *frame, const char **out, nh_error *err) {
    const nh_type *schema;
    NH_TRY(nh_engine_schema(frame->session->engine, frame->relation, &schema, err));
    nh_bytes text = {0};
    nh_type_print(schema, &text);
    return nh_bytes_finish(&text, frame->session->arena, out, err);
}

const char *nh_frame_schema(const char *at, nh_frame *frame) {
    const char *text = "";
    bool done = nh_begin_call_on(at, frame) &&
                nh_end_call(at, frame->session, print_schema(frame, &text, &frame->session->error));
    return done ? text : "";
}

static nh_status print_sql(const nh_frame *frame, const char *dialect, const char **out, nh_error *err) {
    nh_bytes text = {0};
    if (nh_engine_to_sql(frame->session->engine, frame->relation, dialect, &text, err) == NH_OK)
        return nh_bytes_finish(&text, frame->session->arena, out, err);
    nh_bytes_free(&text);
    return NH_FAILED;
}

const char *nh_frame_to_sql(const char *at, nh_frame *frame, const char *dialect) {
    const char *text = "";
    bool done = nh_begin_call_on(at, frame) &&
                nh_end_call(at, frame->session, print_sql(frame, dialect, &text, &frame->session->error));
    return done ? text : "";
}

nh_status nh_frame_start(const nh_frame *frame, nh_result **out, nh_error *err) {
    nh_action action = {.relation = frame->relation};
    *out = NULL;
    return frame->session->explain ? nh_console_explain(frame->session->engine, &action, err)
                                   : nh_engine_rows(frame->session->engine, &action, out, err);
}
