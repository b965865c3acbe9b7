/* place.c: shows the line of SQL that an error is about. */
#include "query/place.h"
#include <stdio.h>
#include <utf8proc.h>

/* How much of a long line is shown on each side of the place. */
enum { CONTEXT_BYTES = 60 };

static bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

static size_t count_characters(const char *start, const char *end) {
    size_t count = 0;
    for (; start < end; start++)
        count += !continues_character(*start);
    return count;
}

/* Copies text so that a terminal can show it, and gives the cells that it fills. */
static int copy_visible(const char *start, const char *end, char *out) {
    int cells = 0;
    while (start < end) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)start, end - start, &code);
        start += size > 0 ? size : 1;
        if (size <= 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
            code = size > 0 ? ' ' : '?';
        out += utf8proc_encode_char(code, (utf8proc_uint8_t *)out);
        cells += utf8proc_charwidth(code);
    }
    *out = '\0';
    return cells;
}

void nh_error_locate(nh_error *err, nh_place place) {
    if (!place.text)
        return;
    const char *here = place.text + place.offset, *line_start = place.text, *line_end = here + strcspn(here, "\r\n");
    size_t line = 1;
    for (const char *at = place.text; at < here; at++)
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    const char *start = here - nh_min(here - line_start, CONTEXT_BYTES);
    const char *end = here + nh_min(line_end - here, CONTEXT_BYTES);
    while (start < here && continues_character(*start))
        start++;
    while (end > here && continues_character(*end))
        end--;

    char before[CONTEXT_BYTES + 1], after[CONTEXT_BYTES + 1], note[5 * CONTEXT_BYTES];
    const char *cut = start > line_start ? "..." : "";
    int indent = (int)strlen(cut) + copy_visible(start, here, before);
    copy_visible(here, end, after);
    snprintf(note, sizeof note, " (line %zu, column %zu)\n  %s%s%s%s\n  %*s^", line,
             count_characters(line_start, here) + 1, cut, before, after, end < line_end ? "..." : "", indent, "");

    size_t note_size = strlen(note) + 1, kept = nh_min(strlen(err->message), sizeof err->message - note_size);
    while (kept > 0 && continues_character(err->message[kept]))
        kept--;
    memcpy(err->message + kept, note, note_size);
}
