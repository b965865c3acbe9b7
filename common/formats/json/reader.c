/* reader.c: reads one split of a JSON file, as rows or as a survey of their shape. */
#include "data/gather.h"
#include "data/json_read.h"
#include "formats/json/convert.h"
#include "formats/json/cursor.h"
#include "formats/json/json.h"
#include "formats/records.h"

enum {
    SURVEY_STEP_BYTES = 4 << 20, /* A survey reports this often, so that its caller can show progress and cancel it. */
    /* Every field takes room in every row, even where objects have few of them, so wide batches are kept short. */
    USUAL_CELLS = 1 << 20,
    MOST_CELLS = 1 << 27,
    FEW_TOKENS = 1 << 10,
};

/* A key whose values are looked at. */
typedef struct {
    nh_field field; /* Has no type if the sample left it out of the schema. */
    uint32_t *tokens;
    nh_json_shape *shape; /* Only while its type is provisional. */
} column;

typedef struct {
    nh_reader reader;
    nh_arena arena;
    nh_json_reading options;
    nh_json_cursor cursor;
    nh_json_shape shape; /* Of the sample or, in a survey, of the split. */
    nh_json_keys keys;
    column *columns; /* The wanted ones come first. */
    size_t column_count, wanted_count;
    size_t corrupt_column; /* Among the wanted ones; SIZE_MAX if it is not. */
    bool checks_sample, has_corrupt_column;
    size_t most_rows, most_tokens;
    size_t used_rows; /* Of the columns' tokens. */
    nh_slice *texts;
    uint8_t *malformed;
} json_reader;

static nh_status widen(const json_reader *reader, nh_error *err) {
    return nh_fail(err, "TYPE_WIDENED", "\"%s\" has a field or a value that its sample had not",
                   reader->cursor.source->name);
}

static void clear_rows(json_reader *reader, size_t first, size_t count) {
    for (size_t i = 0; i < reader->column_count; i++)
        memset(reader->columns[i].tokens + first, 0xff, count * sizeof(uint32_t));
}

static nh_status take_rows(json_reader *reader, size_t *out, nh_error *err) {
    nh_json_cursor *cursor = &reader->cursor;
    size_t count = 0;
    clear_rows(reader, 0, reader->used_rows);
    cursor->tape.count = 0;
    while (count < reader->most_rows && cursor->tape.count < reader->most_tokens) {
        nh_json_record record;
        NH_TRY(nh_json_cursor_next(cursor, &reader->keys, count, count > 0, &record, err));
        if (!record.text.data)
            break;
        if (NH_UNLIKELY(record.is_malformed)) {
            if (reader->checks_sample && reader->options.mode == NH_JSON_PERMISSIVE && !reader->has_corrupt_column)
                return widen(reader, err);
            clear_rows(reader, count, 1);
        }
        reader->texts[count] = record.text;
        reader->malformed[count++] = record.is_malformed;
    }
    *out = count;
    reader->used_rows = nh_min(count + 1, reader->most_rows);
    return reader->checks_sample && reader->keys.stranger_count > 0 ? widen(reader, err) : NH_OK;
}

static nh_status check_shape(json_reader *reader, const column *self, size_t count, nh_error *err) {
    nh_json_inference *inference = &reader->options.inference;
    const nh_type *type = self->field.type;
    inference->grew = false;
    /* A limit that this passes is one for the survey to report, with its place. */
    if (nh_json_observe(inference, self->shape, &reader->cursor.tape, self->tokens, count, err) != NH_OK)
        return nh_error_is(err, "OUT_OF_MEMORY") ? NH_FAILED : widen(reader, err);
    if (inference->grew)
        NH_TRY(nh_json_shape_type(inference, self->shape, &type, err));
    return type == self->field.type ? NH_OK : widen(reader, err);
}

static nh_status refuse_value(json_reader *reader, const column *self, size_t row, nh_error *err) {
    const nh_json_token *token = &reader->cursor.tape.tokens[self->tokens[row]];
    size_t quotes = token->kind == NH_JSON_STRING;
    nh_slice text = {token->text - quotes, token->kind >= NH_JSON_ARRAY ? token->text_size : token->size + 2 * quotes};
    nh_error_set(err, NH_MALFORMED, "the field \"%s\" is of type %s, which cannot hold: %s", self->field.name,
                 nh_type_label(self->field.type).text, nh_json_excerpt(text).text);
    return nh_json_place_error(&reader->cursor, token->text, err);
}

static nh_status convert_column(json_reader *reader, const column *self, nh_arena *scratch, size_t count,
                                nh_vector *out, nh_error *err) {
    const nh_json_tape *tape = &reader->cursor.tape;
    const nh_type *type = self->field.type;
    if (!type)
        return check_shape(reader, self, count, err);
    NH_TRY(nh_json_convert_plain(scratch, tape, self->tokens, count, type, out, err));
    if (self->shape && (!out->type || reader->options.inference.times))
        NH_TRY(check_shape(reader, self, count, err));
    if (out->type)
        return NH_OK;
    uint8_t *fits;
    NH_TAKE(scratch, fits, count, err);
    nh_json_source source = {scratch, tape, &reader->options.style, .keeps_spelling = true, .most_cells = MOST_CELLS};
    if (nh_json_convert(&source, self->tokens, count, type, out, fits, err) != NH_OK)
        return nh_json_place_error(&reader->cursor, reader->texts[count - 1].data, err);
    for (size_t row = 0; row < count; row++) {
        if (fits[row] != NH_JSON_FITS && reader->options.mode == NH_JSON_FAILFAST)
            return refuse_value(reader, self, row, err);
        reader->malformed[row] |= fits[row] != NH_JSON_FITS;
    }
    return NH_OK;
}

static void keep_malformed(const json_reader *reader, nh_vector *texts) {
    for (size_t row = 0; row < texts->count; row++) {
        if (!reader->malformed[row])
            continue;
        ((nh_string *)texts->values)[row] = nh_string_view(reader->texts[row].data, reader->texts[row].size);
        if (texts->validity)
            nh_bit_set(texts->validity, row);
    }
}

static nh_status drop_malformed(const json_reader *reader, nh_arena *scratch, nh_batch *batch, nh_error *err) {
    uint32_t *rows;
    size_t count = 0;
    NH_TAKE(scratch, rows, batch->row_count, err);
    for (uint32_t row = 0; row < batch->row_count; row++) {
        rows[count] = row;
        count += !reader->malformed[row];
    }
    nh_batch all = *batch;
    return count < all.row_count ? nh_batch_gather(scratch, &all, rows, count, batch, err) : NH_OK;
}

static nh_status read_rows(json_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    nh_arena_mark mark = nh_arena_here(scratch);
    size_t count;
    do {
        nh_arena_rewind(scratch, mark);
        NH_TRY(take_rows(reader, &count, err));
        NH_TRY(nh_batch_new(scratch, reader->column_count, count, out, err));
        out->column_count = reader->wanted_count;
        if (count == 0)
            break;
        for (size_t i = 0; i < reader->column_count; i++)
            NH_TRY(convert_column(reader, &reader->columns[i], scratch, count, &out->columns[i], err));
        if (reader->corrupt_column < reader->wanted_count)
            keep_malformed(reader, &out->columns[reader->corrupt_column]);
        if (reader->options.mode == NH_JSON_DROPMALFORMED)
            NH_TRY(drop_malformed(reader, scratch, out, err));
    } while (out->row_count == 0);
    return NH_OK;
}

/* Gives a row for each step: the saved shape, or nothing if that is as before. */
static nh_status read_survey(json_reader *reader, nh_arena *scratch, nh_batch *out, nh_error *err) {
    nh_json_cursor *cursor = &reader->cursor;
    nh_json_inference *inference = &reader->options.inference;
    NH_TRY(nh_batch_new(scratch, 1, !cursor->finished, out, err));
    inference->grew = false;
    NH_TRY(nh_json_cursor_survey(cursor, inference, &reader->shape, nh_json_cursor_position(cursor) + SURVEY_STEP_BYTES,
                                 err));
    nh_bytes saved = {.budget = scratch->budget};
    if (inference->grew)
        nh_json_shape_save(&reader->shape, &saved);
    nh_slice text = {.size = saved.size};
    NH_TRY(nh_bytes_finish(&saved, scratch, &text.data, err));
    return nh_vector_text(scratch, NH_STRING, text, out->columns, err);
}

static nh_status report(json_reader *reader, nh_status status) {
    const nh_json_cursor *cursor = &reader->cursor;
    uint64_t position = nh_json_cursor_position(cursor), reached = nh_min(position, cursor->split.end);
    bool has_next = cursor->finished && cursor->first != NH_UNKNOWN_OFFSET;
    reader->reader.seam = (nh_seam){cursor->first, has_next ? position : NH_UNKNOWN_OFFSET};
    reader->reader.bytes_read = reached - nh_min(reached, cursor->split.start);
    return status;
}

static nh_status next_rows(nh_reader *base, nh_arena *scratch, nh_batch *out, nh_error *err) {
    return report((json_reader *)base, read_rows((json_reader *)base, scratch, out, err));
}

static nh_status next_survey(nh_reader *base, nh_arena *scratch, nh_batch *out, nh_error *err) {
    return report((json_reader *)base, read_survey((json_reader *)base, scratch, out, err));
}

/* Opening. */

static nh_status add_column(json_reader *reader, nh_field field, nh_error *err) {
    nh_json_key *key;
    NH_TRY(nh_json_keys_add(&reader->keys, nh_slice_of(field.name), &key, err));
    if (!key->values)
        NH_TAKE(&reader->arena, key->values, reader->most_rows, err);
    column added = {field, key->values, nh_json_find_named(&reader->shape.by_name, key->name, &(uint64_t){0})};
    NH_PUSH(&reader->arena, reader->columns, reader->column_count, added, err);
    return NH_OK;
}

/* Any key that the sample had not may be a new column, and so may a value of one that it left out. */
static nh_status watch_sample(json_reader *reader, const nh_type *schema, nh_error *err) {
    nh_json_key *key;
    for (size_t i = 0; i < schema->field_count; i++)
        NH_TRY(nh_json_keys_add(&reader->keys, nh_slice_of(schema->fields[i].name), &key, err));
    for (size_t i = 0; i < reader->shape.member_count; i++) {
        nh_slice name = reader->shape.members[i]->name;
        if (!nh_json_find_named(&reader->keys.by_name, name, &(uint64_t){0}))
            NH_TRY(add_column(reader, (nh_field){name.data, NULL}, err));
    }
    return NH_OK;
}

/* Where the result shows which records are malformed, that must not depend on the columns that the job uses. */
static bool checks_every_column(const json_reader *reader) {
    return !reader->options.sample &&
           (reader->options.mode == NH_JSON_DROPMALFORMED || reader->corrupt_column < reader->wanted_count);
}

static void find_corrupt_column(json_reader *reader, const nh_read_request *request) {
    const nh_type *schema = request->dataset->schema;
    reader->corrupt_column = SIZE_MAX;
    for (size_t i = 0; reader->options.mode == NH_JSON_PERMISSIVE && i < schema->field_count; i++) {
        if (strcmp(schema->fields[i].name, reader->options.corrupt_column) != 0 ||
            schema->fields[i].type->kind != NH_STRING)
            continue;
        reader->has_corrupt_column = true;
        for (size_t wanted = 0; wanted < request->column_count; wanted++)
            reader->corrupt_column = request->columns[wanted] == i ? wanted : reader->corrupt_column;
    }
}

static void size_batches(json_reader *reader, const nh_read_request *request) {
    const nh_type *schema = request->dataset->schema;
    size_t parts = checks_every_column(reader) ? schema->part_count + 1 : 1, nested_parts = 1;
    for (size_t i = 0; i < request->column_count; i++) {
        parts += 1 + schema->fields[request->columns[i]].type->part_count;
        nested_parts += schema->fields[request->columns[i]].type->part_count;
    }
    /* A record takes at least two bytes, so a small file needs little room. */
    reader->most_rows = nh_min(nh_min(request->batch_rows, USUAL_CELLS / parts + 1), request->source->size / 2 + 1);
    reader->most_tokens = (size_t)8 * USUAL_CELLS / nested_parts + FEW_TOKENS;
    reader->used_rows = reader->most_rows;
}

static nh_status choose_columns(json_reader *reader, const nh_read_request *request, nh_error *err) {
    const nh_type *schema = request->dataset->schema;
    reader->wanted_count = request->column_count;
    reader->checks_sample = request->dataset->provisional && reader->options.sample;
    if (reader->checks_sample)
        NH_TRY(
            nh_json_shape_merge(&reader->options.inference, &reader->shape, nh_slice_of(reader->options.sample), err));
    find_corrupt_column(reader, request);
    size_batches(reader, request);
    NH_TAKE(&reader->arena, reader->texts, reader->most_rows, err);
    NH_TAKE(&reader->arena, reader->malformed, reader->most_rows, err);
    for (size_t i = 0; i < request->column_count; i++)
        NH_TRY(add_column(reader, schema->fields[request->columns[i]], err));
    for (size_t i = 0, wanted = 0; checks_every_column(reader) && i < schema->field_count; i++) {
        bool is_wanted = wanted < request->column_count && request->columns[wanted] == i;
        wanted += is_wanted;
        NH_TRY(is_wanted ? NH_OK : add_column(reader, schema->fields[i], err));
    }
    return reader->checks_sample ? watch_sample(reader, schema, err) : NH_OK;
}

static nh_status enter_split(json_reader *reader, const nh_read_request *request, nh_error *err) {
    NH_TRY(nh_json_read_options(&reader->arena, request->dataset->options, request->zone, &reader->options, err));
    reader->keys.arena = &reader->arena;
    reader->cursor = (nh_json_cursor){.source = request->source,
                                      .options = &reader->options,
                                      .tape = {.budget = request->budget, .leniency = reader->options.leniency}};
    if (!request->survey)
        NH_TRY(choose_columns(reader, request, err));
    return report(reader, nh_json_cursor_enter(&reader->cursor, request->split, err));
}

static void close_reader(nh_reader *base) {
    json_reader *reader = (json_reader *)base;
    nh_json_cursor_free(&reader->cursor);
    nh_arena_free(&reader->arena);
    nh_free(reader);
}

nh_status nh_json_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err) {
    json_reader *reader = nh_allocate_zeroed(request->budget, sizeof *reader);
    NH_TRY(nh_check_allocated(reader, err));
    reader->reader = (nh_reader){.next = request->survey ? next_survey : next_rows, .close = close_reader};
    reader->arena = nh_arena_empty(request->budget);
    if (enter_split(reader, request, err) != NH_OK) {
        close_reader(&reader->reader);
        return NH_FAILED;
    }
    *out = &reader->reader;
    return NH_OK;
}
