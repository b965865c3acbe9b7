/* rows.c: a cursor over the rows of a result. */
#include "api/session.h"
#include "data/gather.h"
#include "data/parse.h"
#include "data/print.h"

struct nh_rows {
    const nh_frame *frame;
    const char *at;
    nh_result *result;
    nh_columns columns;    /* Starting the job may have found more than the frame knows of. */
    const nh_batch *batch; /* NULL unless the cursor is on a row. */
    size_t row;
    nh_arena scratch; /* For the current row. */
};

static void free_scratch(void *rows) { nh_arena_free(&((nh_rows *)rows)->scratch); }

static nh_status start(const char *at, const nh_frame *frame, nh_rows **out, nh_error *err) {
    nh_arena *arena = frame->session->arena;
    nh_rows *rows;
    NH_NEW(arena, rows, 1, err);
    *rows = (nh_rows){.frame = frame, .at = at, .columns = frame->columns, .scratch = nh_arena_empty(NULL)};
    NH_TRY(nh_arena_defer(arena, free_scratch, rows, err));
    *out = rows;
    NH_TRY(nh_frame_start(frame, &rows->result, err));
    return nh_engine_check(frame->session->engine, frame->relation, &rows->columns, err);
}

nh_rows *nh_frame_collect(const char *at, nh_frame *frame) {
    nh_rows *rows = NULL;
    if (nh_begin_call_on(at, frame))
        nh_end_call(at, frame->session, start(at, frame, &rows, &frame->session->error));
    return rows;
}

void nh_stop(nh_rows *rows) {
    if (!rows)
        return;
    nh_result_close(rows->result);
    rows->result = NULL;
    rows->batch = NULL;
    free_scratch(rows);
}

static bool usable(const nh_rows *rows) { return rows && nh_begin_call(rows->frame->session); }
static nh_error *error_of(const nh_rows *rows) { return &rows->frame->session->error; }
static bool went_well(const nh_rows *rows, nh_status status) {
    return nh_end_call(rows->at, rows->frame->session, status);
}

bool nh_next(nh_rows *rows) {
    if (!usable(rows) || !rows->result)
        return false;
    nh_arena_reset(&rows->scratch);
    rows->row++;
    while (!rows->batch || rows->row >= rows->batch->row_count) {
        nh_chunk *chunk;
        if (!went_well(rows, nh_result_next(rows->result, &chunk, error_of(rows))) || !chunk) {
            nh_stop(rows);
            return false;
        }
        rows->batch = nh_chunk_batch(chunk);
        rows->row = 0;
    }
    return true;
}

size_t nh_column_count(const nh_rows *rows) { return rows ? rows->columns.count : 0; }

static bool has_column(const nh_rows *rows, size_t column) {
    return usable(rows) && (column < nh_column_count(rows) ||
                            went_well(rows, nh_fail(error_of(rows), "INVALID_ARGUMENT",
                                                    "there is no column %zu: the rows have %zu, counted from 0", column,
                                                    nh_column_count(rows))));
}

const char *nh_column_name(nh_rows *rows, size_t column) {
    return has_column(rows, column) ? rows->columns.items[column].name : "";
}

/* The column, or NULL after an error or if the current row is null there. */
static const nh_vector *value_column(nh_rows *rows, size_t column) {
    if (!has_column(rows, column))
        return NULL;
    if (!rows->batch) {
        went_well(rows, nh_fail(error_of(rows), "INVALID_ARGUMENT", "there is no current row; call nh_next first"));
        return NULL;
    }
    const nh_vector *vector = &rows->batch->columns[column];
    return nh_vector_is_null(vector, rows->row) ? NULL : vector;
}

static bool has_type(nh_rows *rows, size_t column, bool fits, const char *getter) {
    return fits ||
           went_well(rows,
                     nh_fail(error_of(rows), "DATATYPE_MISMATCH", "%s cannot read column \"%s\" of type %s", getter,
                             nh_column_name(rows, column), nh_type_label(rows->batch->columns[column].type).text));
}

bool nh_is_null(nh_rows *rows, size_t column) { return !value_column(rows, column); }

bool nh_get_bool(nh_rows *rows, size_t column) {
    const nh_vector *vector = value_column(rows, column);
    return vector && has_type(rows, column, vector->type->kind == NH_BOOLEAN, "nh_get_bool") &&
           ((const int8_t *)vector->values)[rows->row];
}

int64_t nh_get_int64(nh_rows *rows, size_t column) {
    const nh_vector *vector = value_column(rows, column);
    if (!vector || !has_type(rows, column, nh_type_is_integer(vector->type), "nh_get_int64"))
        return 0;
    return nh_int_load(vector->type->layout, vector->values, rows->row);
}

double nh_get_double(nh_rows *rows, size_t column) {
    const nh_vector *vector = value_column(rows, column);
    if (!vector || !has_type(rows, column, nh_type_is_numeric(vector->type), "nh_get_double"))
        return 0;
    switch (vector->type->kind) {
    case NH_FLOAT: return ((const float *)vector->values)[rows->row];
    case NH_DOUBLE: return ((const double *)vector->values)[rows->row];
    case NH_DECIMAL: {
        /* Through text, which rounds correctly. */
        nh_str text = nh_get_str(rows, column);
        double value;
        return nh_parse_double((nh_slice){text.data, text.size}, &value) ? value : 0;
    }
    default: return (double)nh_get_int64(rows, column);
    }
}

static nh_status print_value(nh_rows *rows, const nh_vector *vector, nh_str *out, nh_error *err) {
    nh_vector value, printed;
    NH_TRY(nh_vector_slice(&rows->scratch, vector, rows->row, 1, &value, err));
    printed = value;
    if (value.type->layout != NH_LAYOUT_STRING)
        NH_TRY(nh_print_vector(&rows->scratch, &value, NULL, &printed, err));
    nh_slice text = nh_string_slice(printed.values);
    const char *copy = nh_arena_text(&rows->scratch, text.data, text.size);
    NH_TRY(nh_check_allocated(copy, err));
    *out = (nh_str){copy, text.size};
    return NH_OK;
}

nh_str nh_get_str(nh_rows *rows, size_t column) {
    const nh_vector *vector = value_column(rows, column);
    nh_str text = {"", 0};
    if (vector)
        went_well(rows, print_value(rows, vector, &text, error_of(rows)));
    return text;
}
