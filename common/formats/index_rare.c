/* index_rare.c: indexes the dialects that bitmasks cannot, a field at a time. Quotes mean what they do in index.c. */
#include "formats/index.h"

typedef struct {
    nh_index *index;
    const nh_dialect *dialect;
    nh_slice text;
    bool is_last;
    bool may_delimit[256]; /* The first bytes of separators and line breaks. */
} scan;

static bool holds_at(const scan *in, size_t at, nh_slice wanted) {
    return in->text.size - at >= wanted.size && memcmp(in->text.data + at, wanted.data, wanted.size) == 0;
}

/* This and the next give the size of what starts at a position, or zero. */
static size_t break_at(const scan *in, size_t at) {
    nh_slice line_end = in->dialect->line_end;
    const char *bytes = in->text.data + at;
    if (line_end.size > 0)
        return holds_at(in, at, line_end) ? line_end.size : 0;
    return bytes[0] == '\r' ? 1 + (bytes[1] == '\n') : bytes[0] == '\n';
}

static size_t separator_at(const scan *in, size_t at) {
    nh_slice separator = in->dialect->long_separator;
    if (separator.size > 0)
        return holds_at(in, at, separator) ? separator.size : 0;
    return (uint8_t)in->text.data[at] == in->dialect->separator;
}

static bool is_delimiter(const scan *in, size_t at) {
    return in->may_delimit[(uint8_t)in->text.data[at]] && (separator_at(in, at) || break_at(in, at));
}

static size_t pass_spaces(const scan *in, size_t at) {
    while (at < in->text.size && (uint8_t)in->text.data[at] <= ' ' && !is_delimiter(in, at))
        at++;
    return at;
}

/* From inside quotes to the closing one, or to the end of the text. */
static size_t find_closing_quote(const scan *in, size_t at) {
    int quote = in->dialect->quote, escape = in->dialect->escape;
    for (; at < in->text.size; at++) {
        int byte = (uint8_t)in->text.data[at];
        if (byte == escape || (byte == quote && (uint8_t)in->text.data[at + 1] == quote)) {
            in->index->found.escapes = true;
            at++;
        } else if (byte == quote) {
            return at;
        }
    }
    return in->text.size;
}

static void check_after_quote(const scan *in, size_t at) {
    const nh_dialect *dialect = in->dialect;
    nh_findings *found = &in->index->found;
    if (dialect->trims_start || dialect->trims_end)
        at = pass_spaces(in, at);
    bool may_be_cut = !in->is_last && in->text.size - at < nh_max(dialect->long_separator.size, dialect->line_end.size);
    if (at == in->text.size || may_be_cut || is_delimiter(in, at))
        return;
    found->bad_quote = nh_min(found->bad_quote, at);
    found->escapes = true;
}

/* Where the field ends, or SIZE_MAX if its quote stays open. */
static size_t pass_field(const scan *in, size_t at, bool inside_quotes) {
    size_t first = in->dialect->trims_start ? pass_spaces(in, at) : at;
    if (inside_quotes || (uint8_t)in->text.data[first] == in->dialect->quote) {
        in->index->found.quotes = true;
        at = find_closing_quote(in, inside_quotes ? at : first + 1);
        if (at == in->text.size)
            return SIZE_MAX;
        check_after_quote(in, ++at);
    }
    while (at < in->text.size && !is_delimiter(in, at))
        at++;
    return at;
}

static size_t pass_comment(const scan *in, size_t at) {
    while (at < in->text.size && !break_at(in, at))
        at++;
    return at;
}

static nh_status add_mark(nh_index *index, size_t position, nh_error *err) {
    NH_GROW(index->budget, index->marks, index->mark_capacity, index->mark_count + 1, err);
    index->marks[index->mark_count++] = (uint32_t)position;
    return NH_OK;
}

static nh_status add_break(nh_index *index, size_t position, size_t size, nh_error *err) {
    NH_GROW(index->budget, index->lines, index->line_capacity, index->line_count + 1, err);
    index->lines[index->line_count++] = (uint32_t)index->mark_count;
    NH_TRY(add_mark(index, position, err));
    return add_mark(index, position + size - 1, err);
}

static nh_status index_fields(const scan *in, bool inside_quotes, nh_error *err) {
    const nh_dialect *dialect = in->dialect;
    bool starts_line = !inside_quotes;
    for (size_t at = 0; at < in->text.size || !starts_line; inside_quotes = false) {
        bool is_comment = starts_line && dialect->comment && in->text.data[at] == dialect->comment;
        at = dialect->is_one_line ? in->text.size
             : is_comment         ? pass_comment(in, at)
                                  : pass_field(in, at, inside_quotes);
        if (at >= in->text.size)
            return at == in->text.size && in->is_last ? add_break(in->index, at, 1, err) : NH_OK;
        size_t size = break_at(in, at);
        starts_line = size > 0;
        NH_TRY(starts_line ? add_break(in->index, at, size, err) : add_mark(in->index, at, err));
        at += starts_line ? size : separator_at(in, at);
    }
    return NH_OK;
}

nh_status nh_index_build_rare(nh_index *index, const nh_dialect *dialect, nh_slice text, bool inside_quotes,
                              bool is_last, nh_error *err) {
    assert(text.size < UINT32_MAX - 1);
    scan in = {.index = index, .dialect = dialect, .text = text, .is_last = is_last};
    in.may_delimit['\r'] = in.may_delimit['\n'] = true;
    if (dialect->line_end.size > 0)
        in.may_delimit[(uint8_t)dialect->line_end.data[0]] = true;
    if (dialect->separator != NH_NO_BYTE)
        in.may_delimit[dialect->separator] = true;
    index->mark_count = index->line_count = 0;
    index->found =
        (nh_findings){.non_ascii = true, .carriage_returns = true, .paired_breaks = true, .bad_quote = SIZE_MAX};
    NH_TRY(add_mark(index, UINT32_MAX, err));
    return index_fields(&in, inside_quotes, err);
}
