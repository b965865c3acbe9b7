/* time_pattern.c: compiles datetime patterns. */
#include "data/time_pattern.h"
#include <ctype.h>

const char *const nh_month_names[12] = {"January", "February", "March",     "April",   "May",      "June",
                                        "July",    "August",   "September", "October", "November", "December"};
const char *const nh_day_names[7] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

enum { DEEPEST_SECTION = 32, LONGEST_FIELD = 32, LONGEST_SHOWN = 100 };

/* Spark tells patterns that its version 2 took from those that it never did. */
static const char changed[] = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION";
static const char invalid[] = "INVALID_DATETIME_PATTERN.WITH_SUGGESTION";

typedef struct {
    nh_arena *arena;
    nh_slice text;
    nh_time_pattern_use use;
    nh_time_pattern *pattern;
    size_t open_sections;
    nh_error *err;
} compiler;

static nh_status fail_pattern(const compiler *c, const char *condition, char letter, const char *reason) {
    return nh_fail(c->err, condition, "in the datetime pattern '%.*s', \"%c\" %s",
                   c->text.size > LONGEST_SHOWN ? 0 : (int)c->text.size, c->text.data, letter, reason);
}

static bool is_among(char letter, const char *letters) { return letter && strchr(letters, letter); }

static bool allows_count(char letter, size_t count) {
    static const uint8_t most['z' + 1] = {
        ['G'] = 4, ['y'] = 6, ['D'] = 3, ['M'] = 4, ['L'] = 4, ['d'] = 2, ['Q'] = 4, ['q'] = 4,
        ['E'] = 4, ['F'] = 1, ['a'] = 1, ['h'] = 2, ['K'] = 2, ['k'] = 2, ['H'] = 2, ['m'] = 2,
        ['s'] = 2, ['S'] = 9, ['z'] = 4, ['X'] = 5, ['x'] = 5, ['Z'] = 5};
    if (letter == 'O')
        return count == 1 || count == 4;
    return letter == 'V' ? count == 2 : count <= most[(size_t)letter];
}

static nh_status check_letter(const compiler *c, char letter, size_t count) {
    if (is_among(letter, "YWwuec"))
        return fail_pattern(
            c, is_among(letter, "ec") ? "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN" : changed,
            letter, "counts by weeks, which patterns cannot; y is the year, and extract gives the rest");
    if (is_among(letter, "ABnNp"))
        return fail_pattern(c, "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER", letter, "is not a field");
    if (c->use == NH_FOR_PARSING && is_among(letter, "EFqQ"))
        return fail_pattern(c, is_among(letter, "EF") ? changed : "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER", letter,
                            "can be printed, but not parsed");
    if (!is_among(letter, "GyDMLdQqEFahKkHmsSzXxZOV"))
        return fail_pattern(c, is_among(letter, "{}#") ? changed : invalid, letter,
                            "is not a field; put text in single quotes");
    if (allows_count(letter, count))
        return NH_OK;
    const char *condition = is_among(letter, "Qq")     ? "INVALID_DATETIME_PATTERN.LENGTH"
                            : is_among(letter, "XxOV") ? invalid
                                                       : changed;
    return fail_pattern(c, condition, letter, "is not written so many times");
}

static nh_status add_part(compiler *c, nh_time_pattern_part part) {
    nh_time_pattern *pattern = c->pattern;
    pattern->has_era |= part.letter == 'G';
    pattern->has_zone_name |= part.letter == 'z';
    pattern->longest_text += part.count == 0               ? part.text.size
                             : is_among(part.letter, "Vz") ? NH_MAX_ZONE_NAME
                                                           : LONGEST_FIELD;
    NH_PUSH(c->arena, pattern->parts, pattern->count, part, c->err);
    return NH_OK;
}

static nh_status add_text(compiler *c, size_t at, size_t size) {
    return add_part(c, (nh_time_pattern_part){'\'', .text = {c->text.data + at, size}});
}

/* Inside quotes and outside, two quotes stand for one. */
static nh_status add_quoted(compiler *c, size_t *at) {
    for (bool is_first = true;; is_first = false) {
        size_t start = *at + 1;
        const char *close = memchr(c->text.data + start, '\'', c->text.size - start);
        if (!close)
            return fail_pattern(c, invalid, '\'', "is never closed");
        size_t size = (size_t)(close - c->text.data) - start;
        *at = start + size + 1;
        bool continues = *at < c->text.size && c->text.data[*at] == '\'';
        NH_TRY(add_text(c, start, size + (continues || (is_first && size == 0))));
        if (!continues)
            return NH_OK;
    }
}

static nh_status add_bracket(compiler *c, char bracket) {
    if (bracket == ']' && c->open_sections == 0)
        return fail_pattern(c, changed, bracket, "closes nothing");
    if (bracket == '[' && c->open_sections == DEEPEST_SECTION)
        return nh_fail(c->err, "NESTING_TOO_DEEP", "a datetime pattern may nest at most %d deep", DEEPEST_SECTION);
    c->open_sections = bracket == '[' ? c->open_sections + 1 : c->open_sections - 1;
    return add_part(c, (nh_time_pattern_part){.letter = bracket});
}

static bool is_plain(char byte) { return !isalpha((unsigned char)byte) && !is_among(byte, "'[]{}#"); }

static nh_status add_next(compiler *c, size_t *at) {
    size_t start = *at;
    char first = c->text.data[start];
    if (first == '\'')
        return add_quoted(c, at);
    ++*at;
    if (first == '[' || first == ']')
        return add_bracket(c, first);
    while (*at < c->text.size && (is_plain(first) ? is_plain(c->text.data[*at]) : c->text.data[*at] == first))
        ++*at;
    if (is_plain(first))
        return add_text(c, start, *at - start);
    NH_TRY(check_letter(c, first, *at - start));
    return add_part(c, (nh_time_pattern_part){.letter = first, .count = (uint8_t)(*at - start)});
}

static bool has_fixed_width(const nh_time_pattern_part *part) {
    return part->count == (part->letter == 'D'   ? 3
                           : part->letter == 'S' ? 1
                                                 : 2) &&
           is_among(part->letter, "yDMLdhKkHmsS");
}

static void reserve_digits(nh_time_pattern *pattern) {
    size_t following = 0;
    for (size_t i = pattern->count; i-- > 0;) {
        nh_time_pattern_part *part = &pattern->parts[i];
        part->reserved = (uint8_t)nh_min(following, UINT8_MAX);
        following = has_fixed_width(part) ? following + part->count : 0;
    }
}

nh_status nh_time_pattern_compile(nh_arena *arena, nh_slice text, nh_time_pattern_use use, const nh_time_pattern **out,
                                  nh_error *err) {
    compiler c = {arena, {nh_arena_text(arena, text.data, text.size), text.size}, use, .err = err};
    NH_TRY(nh_check_allocated(c.text.data, err));
    NH_NEW(arena, c.pattern, 1, err);
    for (size_t at = 0; at < text.size;)
        NH_TRY(add_next(&c, &at));
    while (c.open_sections > 0)
        NH_TRY(add_bracket(&c, ']'));
    reserve_digits(c.pattern);
    *out = c.pattern;
    return NH_OK;
}
