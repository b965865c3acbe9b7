/* cursor.c: see cursor.h. */
#include "formats/json/cursor.h"
#include "base/utf8.h"
#include "formats/line_count.h"
#include "formats/records.h"
#include <stdio.h>

enum {
    BLOCK_BYTES = 128 << 10,
    OVERRUN_BYTES = 4 << 10, /* Read past the end of a split, for the rest of its last record. */
    MOST_RECORD_BYTES = 256 << 20,
    LONGEST_CHARACTER = 4,
    OPENING_BYTES = 256,
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

void nh_json_cursor_free(nh_json_cursor *cursor) {
    nh_free(cursor->block);
    nh_json_tape_free(&cursor->tape);
}

nh_label nh_json_excerpt(nh_slice text) {
    enum { MOST_BYTES = 60 };
    size_t size = 0;
    while (size < nh_min(text.size, MOST_BYTES) && ((uint8_t)text.data[size] >= ' ' || text.data[size] == '\t'))
        size++;
    nh_label label = {0};
    if (size == 0 && text.size > 0)
        snprintf(label.text, sizeof label.text, "the byte 0x%02x", (uint8_t)*text.data);
    nh_copy(label.text, text.data, nh_utf8_valid_prefix((nh_slice){text.data, size}));
    return label;
}

nh_status nh_json_place_error(nh_json_cursor *cursor, const char *byte, nh_error *err) {
    if (cursor->guessed)
        cursor->first = NH_UNKNOWN_OFFSET;
    else
        nh_place_error_at(cursor->source, cursor->offset + (size_t)(byte - cursor->block), err);
    return NH_FAILED;
}

#define malformed(cursor, byte, err, ...)                                                                              \
    (nh_error_set(err, NH_MALFORMED, __VA_ARGS__), nh_json_place_error(cursor, byte, err), NH_FAILED)

/* Loading. */

static bool holds_last_byte(const nh_json_cursor *cursor) {
    return cursor->offset + cursor->held >= cursor->source->size;
}

/* Drops what lies before the cursor, and fills the block to `goal` bytes if the source has them. */
static nh_status load(nh_json_cursor *cursor, size_t goal, nh_error *err) {
    nh_source *source = cursor->source;
    cursor->held -= cursor->at;
    if (cursor->at > 0)
        memmove(cursor->block, cursor->block + cursor->at, cursor->held);
    cursor->offset += cursor->at;
    cursor->at = 0;
    goal = nh_min(goal, source->size - cursor->offset);
    if (goal >= cursor->capacity) {
        char *block = nh_reallocate(cursor->tape.budget, cursor->block, goal + 1);
        NH_TRY(nh_check_allocated(block, err));
        cursor->block = block;
        cursor->capacity = goal + 1;
    }
    if (goal > cursor->held) {
        NH_TRY(source->read(source, cursor->offset + cursor->held, cursor->block + cursor->held, goal - cursor->held,
                            err));
        cursor->held = nh_min(goal, source->size - cursor->offset);
    }
    return NH_OK;
}

static size_t usual_goal(const nh_json_cursor *cursor) {
    uint64_t left = cursor->split.end - nh_min(cursor->split.end, nh_json_cursor_position(cursor));
    return nh_min(left, BLOCK_BYTES - OVERRUN_BYTES) + OVERRUN_BYTES;
}

static void check_text(nh_json_cursor *cursor) {
    nh_slice text = {cursor->block, cursor->held};
    /* The block may end inside a character, so its last one waits for the next load. */
    for (size_t i = 0; !holds_last_byte(cursor) && i < LONGEST_CHARACTER && text.size > 0; i++)
        if (((uint8_t)text.data[--text.size] & 0xc0) != 0x80)
            break;
    cursor->sound = nh_utf8_valid(text) ? text.size : nh_utf8_valid_prefix(text);
}

static bool is_last_block(const nh_json_cursor *cursor) {
    return cursor->sound == cursor->held && holds_last_byte(cursor);
}

/* The block doubles until a long record fits, so that scanning it again and again stays linear. */
static nh_status load_more(nh_json_cursor *cursor, nh_error *err) {
    size_t kept = cursor->held - cursor->at;
    if (cursor->sound < cursor->held && (holds_last_byte(cursor) || cursor->held - cursor->sound > LONGEST_CHARACTER))
        return malformed(cursor, cursor->block + cursor->sound, err,
                         "the byte 0x%02x is not UTF-8; name the file's encoding in the option \"encoding\"",
                         (uint8_t)cursor->block[cursor->sound]);
    if (kept > MOST_RECORD_BYTES)
        return malformed(cursor, cursor->block + cursor->at, err, "a record is longer than %d MiB",
                         MOST_RECORD_BYTES >> 20);
    NH_TRY(load(cursor, nh_max(usual_goal(cursor), nh_min(2 * kept, MOST_RECORD_BYTES) + OVERRUN_BYTES), err));
    check_text(cursor);
    return NH_OK;
}

static void jump(nh_json_cursor *cursor, uint64_t offset) {
    cursor->offset = nh_min(offset, cursor->source->size);
    cursor->held = cursor->sound = cursor->at = 0;
}

/* Entering a split. */

static bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

/* How the records of this file look to open: in an array as the first does, up to its first colon. */
static nh_status find_opening(nh_json_cursor *cursor, char *opening, nh_error *err) {
    NH_TRY(load(cursor, OPENING_BYTES - 1, err));
    cursor->block[cursor->held] = 0;
    const char *at = cursor->block + strspn(cursor->block, "\xef\xbb\xbf \n\r\t");
    cursor->in_array = *at == '[';
    at = cursor->in_array ? at + strcspn(at, "{") : "\n{";
    memcpy(opening, at, strcspn(at, ":"));
    return NH_OK;
}

/* Where the record would begin whose opening is here, or NULL if none can. */
static const char *find_beginning(const nh_json_cursor *cursor, const char *opening) {
    if (!cursor->in_array)
        return opening + 1;
    while (opening > cursor->block && is_space(opening[-1]))
        opening--;
    return opening > cursor->block && opening[-1] == ',' ? opening - 1 : NULL;
}

/* Leaves `first` unknown if nothing looks like a record. */
static nh_status guess_first(nh_json_cursor *cursor, nh_error *err) {
    char opening[OPENING_BYTES] = {0};
    NH_TRY(find_opening(cursor, opening, err));
    jump(cursor, cursor->split.start - !cursor->in_array);
    while (*opening && nh_json_cursor_position(cursor) < cursor->split.end) {
        NH_TRY(load(cursor, usual_goal(cursor), err));
        const char *end = cursor->block + cursor->held;
        for (const char *at = cursor->block; (at = memmem(at, (size_t)(end - at), opening, strlen(opening))); at++) {
            const char *beginning = find_beginning(cursor, at);
            if (beginning) {
                cursor->at = (size_t)(beginning - cursor->block);
                cursor->first = nh_json_cursor_position(cursor);
                return NH_OK;
            }
        }
        if (holds_last_byte(cursor))
            break;
        cursor->at = cursor->held - (size_t)2 * OPENING_BYTES;
    }
    return NH_OK;
}

nh_status nh_json_cursor_enter(nh_json_cursor *cursor, nh_split split, nh_error *err) {
    cursor->split = split;
    cursor->guessed = split.start > 0 && !split.start_is_record;
    cursor->first = cursor->guessed ? NH_UNKNOWN_OFFSET : split.start;
    jump(cursor, cursor->guessed ? 0 : split.start);
    if (cursor->guessed)
        NH_TRY(guess_first(cursor, err));
    cursor->finished = cursor->first >= split.end;
    if (cursor->finished)
        return NH_OK;
    NH_TRY(load(cursor, usual_goal(cursor), err));
    check_text(cursor);
    cursor->in_array = split.start > 0 && cursor->held > 0 && cursor->block[0] == ',';
    return NH_OK;
}

/* Records. */

typedef enum { FOUND, FINISHED, NEEDS_MORE, ARRAY_IS_BROKEN } progress;

static nh_slice text_from(const nh_json_cursor *cursor, const char *at) {
    return (nh_slice){at, (size_t)(cursor->block + cursor->sound - at)};
}

static bool starts_with(nh_slice text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool needs_more(const nh_json_cursor *cursor) { return cursor->tape.ran_out && !is_last_block(cursor); }

static void move_to(nh_json_cursor *cursor, const char *at) { cursor->at = (size_t)(at - cursor->block); }

static bool at_separator(nh_json_cursor *cursor, nh_slice text) {
    nh_slice separator = cursor->options->separator;
    if (separator.size == 0 || memcmp(text.data, separator.data, nh_min(text.size, separator.size)) != 0)
        return false;
    cursor->tape.ran_out |= text.size < separator.size;
    return text.size >= separator.size;
}

/* What may stand between records, and how long it is. Files that were joined have marks in the middle. */
static size_t filler_size(nh_json_cursor *cursor, nh_slice text) {
    if (cursor->in_array)
        return starts_with(text, "]");
    if (at_separator(cursor, text))
        return cursor->options->separator.size;
    return starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : starts_with(text, ",");
}

/* Moves to where the next record begins, and gives the text from its value on. */
static progress find_record(nh_json_cursor *cursor, nh_slice *value) {
    for (;;) {
        nh_slice text = nh_json_skip_space(&cursor->tape, text_from(cursor, cursor->block + cursor->at));
        size_t filler = filler_size(cursor, text);
        if (needs_more(cursor))
            return NEEDS_MORE;
        move_to(cursor, text.data + filler);
        if (filler > 0) {
            cursor->in_array = false;
            continue;
        }
        if (cursor->in_array && !starts_with(text, ","))
            return ARRAY_IS_BROKEN;
        if (text.size == 0 || nh_json_cursor_position(cursor) >= cursor->split.end)
            return FINISHED;
        *value = text;
        if (!cursor->in_array && *text.data != '[')
            return FOUND;
        nh_slice inside = nh_json_skip_space(&cursor->tape, text_from(cursor, text.data + 1));
        if (cursor->in_array || starts_with(inside, "{"))
            *value = inside;
        if (cursor->in_array || !starts_with(inside, "]"))
            return needs_more(cursor) ? NEEDS_MORE : FOUND;
        move_to(cursor, inside.data + 1);
    }
}

static nh_status refuse_array(nh_json_cursor *cursor, nh_error *err) {
    nh_slice text = text_from(cursor, cursor->block + cursor->at);
    if (text.size == 0)
        return malformed(cursor, text.data - (cursor->at > 0), err, "the file ends inside an array; is it cut short?");
    return malformed(cursor, text.data, err, "expected a comma or the end of the array at: %s",
                     nh_json_excerpt(text).text);
}

/* What to add to a message about broken syntax: why it is, or the one option under which it is not. */
static nh_label explain_syntax(nh_json_cursor *cursor, nh_slice value) {
    nh_label label = {0};
    const char *reason = cursor->in_array && starts_with(value, "]") ? NH_JSON_LAST_COMMA : cursor->tape.reason;
    if (reason)
        snprintf(label.text, sizeof label.text, " (%s)", reason);
    for (unsigned flag = 1; flag <= NH_JSON_COMMENTS && !*label.text; flag *= 2) {
        nh_json_tape tape = {.budget = cursor->tape.budget, .leniency = cursor->tape.leniency | flag};
        nh_slice text = value;
        uint32_t root;
        if (nh_json_scan(&tape, &text, &root, &(nh_error){0}) == NH_OK && root != NH_JSON_MALFORMED)
            snprintf(label.text, sizeof label.text, " (the option \"%s\" accepts it)", nh_json_switch_name(flag));
        nh_json_tape_free(&tape);
    }
    return label;
}

static nh_status refuse_record(nh_json_cursor *cursor, nh_slice value, bool is_json, nh_error *err) {
    if (is_json)
        return malformed(cursor, value.data, err, "a record must be an object, not: %s", nh_json_excerpt(value).text);
    if (cursor->tape.ran_out && starts_with(value, "{"))
        return malformed(cursor, value.data, err, "the file ends inside this record; is it cut short? %s",
                         nh_json_excerpt(value).text);
    /* A line that is cut short runs on into the next, so a fault is only blamed on a later line if that is indented. */
    const char *fault = cursor->tape.last_sound, *line = memrchr(value.data, '\n', (size_t)(fault - value.data));
    if (line && !is_space(line[1]))
        fault = value.data;
    return malformed(cursor, fault, err, "malformed JSON%s at or after: %s", explain_syntax(cursor, value).text,
                     nh_json_excerpt(text_from(cursor, fault)).text);
}

/* Leaves the text after the value, if that is JSON. */
static NH_ALWAYS_INLINE nh_status scan(nh_json_cursor *cursor, nh_json_keys *keys, size_t row, nh_slice *text,
                                       nh_json_record *out, bool *is_json, nh_error *err) {
    bool is_object = starts_with(*text, "{");
    if (keys && is_object) {
        NH_TRY(nh_json_scan_record(&cursor->tape, keys, row, text, is_json, err));
    } else {
        NH_TRY(nh_json_scan(&cursor->tape, text, &out->root, err));
        *is_json = out->root < NH_JSON_MALFORMED;
    }
    out->is_malformed = !is_object || !*is_json;
    return NH_OK;
}

static nh_slice rest_after_line(nh_json_cursor *cursor, nh_slice text) {
    while (text.size > 0 && *text.data != '\n' && *text.data != '\r' && !at_separator(cursor, text))
        text = (nh_slice){text.data + 1, text.size - 1};
    cursor->tape.ran_out |= text.size == 0;
    return text;
}

/* Gives no record if the block does not hold all of it, or if it is at fault while rows are held. */
static NH_ALWAYS_INLINE nh_status take_record(nh_json_cursor *cursor, nh_json_keys *keys, size_t row, bool holds_rows,
                                              nh_slice value, nh_json_record *out, nh_error *err) {
    bool in_array = value.data != cursor->block + cursor->at, is_json;
    nh_slice rest = value;
    NH_TRY(scan(cursor, keys, row, &rest, out, &is_json, err));
    if (NH_UNLIKELY(out->is_malformed) && !needs_more(cursor)) {
        /* After broken syntax, only a line break tells where the next record is. */
        bool is_line = !in_array && !cursor->options->is_multi_line;
        if (cursor->options->mode == NH_JSON_FAILFAST || (!is_json && !is_line))
            return holds_rows ? NH_OK : refuse_record(cursor, value, is_json, err);
        rest = is_line ? rest_after_line(cursor, rest) : rest;
    }
    if (NH_UNLIKELY(needs_more(cursor)))
        return NH_OK;
    out->text = (nh_slice){value.data, (size_t)(rest.data - value.data)};
    cursor->in_array = in_array;
    move_to(cursor, rest.data);
    return NH_OK;
}

/* The usual case, which need not take the steps of find_record. */
static NH_ALWAYS_INLINE bool find_next_line(nh_json_cursor *cursor, nh_slice *value) {
    nh_slice text = text_from(cursor, cursor->block + cursor->at);
    if (cursor->in_array || !starts_with(text, "\n{") || nh_json_cursor_position(cursor) + 1 >= cursor->split.end)
        return false;
    cursor->at++;
    *value = (nh_slice){text.data + 1, text.size - 1};
    return true;
}

nh_status nh_json_cursor_next(nh_json_cursor *cursor, nh_json_keys *keys, size_t row, bool holds_rows,
                              nh_json_record *out, nh_error *err) {
    *out = (nh_json_record){0};
    while (!cursor->finished) {
        nh_slice value;
        cursor->tape.ran_out = false;
        cursor->tape.reason = NULL;
        progress step = find_next_line(cursor, &value) ? FOUND : find_record(cursor, &value);
        if (step == FOUND)
            NH_TRY(take_record(cursor, keys, row, holds_rows, value, out, err));
        cursor->finished = step == FINISHED;
        if (out->text.data || holds_rows || cursor->finished)
            break;
        NH_TRY(step == ARRAY_IS_BROKEN ? refuse_array(cursor, err) : load_more(cursor, err));
        cursor->tape.count = 0;
    }
    return NH_OK;
}

nh_status nh_json_cursor_survey(nh_json_cursor *cursor, nh_json_inference *inference, nh_json_shape *shape,
                                uint64_t stop, nh_error *err) {
    while (!cursor->finished && nh_json_cursor_position(cursor) < stop) {
        nh_json_record record;
        cursor->tape.count = 0;
        NH_TRY(nh_json_cursor_next(cursor, NULL, 0, false, &record, err));
        if (!record.text.data)
            break;
        if (record.is_malformed && cursor->options->mode == NH_JSON_PERMISSIVE)
            NH_TRY(nh_json_observe_string(inference, shape, nh_slice_of(cursor->options->corrupt_column), err));
        if (!record.is_malformed && nh_json_observe(inference, shape, &cursor->tape, &record.root, 1, err) != NH_OK)
            return nh_json_place_error(cursor, record.text.data, err);
    }
    return NH_OK;
}
