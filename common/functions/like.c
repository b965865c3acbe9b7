/* like.c: the first and last parts of a pattern are tied to the ends of the text, and each other part takes its
 * earliest match, so nothing backtracks. */
#include "functions/like.h"
#include "functions/find.h"

static const char ANY_CHARACTER = '\xff'; /* Never a byte of UTF-8. */

static bool starts_with(nh_slice text, size_t offset, nh_slice prefix) {
    return prefix.size <= text.size - offset && memcmp(text.data + offset, prefix.data, prefix.size) == 0;
}

static nh_status check_escaped(nh_slice pattern, size_t offset, nh_slice escape, nh_error *err) {
    int shown = (int)nh_min(pattern.size, 200);
    if (offset == pattern.size)
        return nh_fail(err, "INVALID_FORMAT.ESC_AT_THE_END", "the pattern \"%.*s\" ends with its escape character",
                       shown, pattern.data);
    if (pattern.data[offset] != '%' && pattern.data[offset] != '_' && !starts_with(pattern, offset, escape))
        return nh_fail(err, "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                       "in the pattern \"%.*s\", the escape character may precede only \"%%\", \"_\" or itself", shown,
                       pattern.data);
    return NH_OK;
}

nh_status nh_like_compile(nh_arena *arena, nh_slice pattern, nh_slice escape, nh_like *out, nh_error *err) {
    if (escape.size == 0 || nh_next_character(escape, 0) != escape.size)
        return nh_fail(err, "INVALID_ESC", "the escape of a pattern must be one character");
    char *bytes;
    NH_TAKE(arena, bytes, pattern.size, err);
    *out = (nh_like){0};
    nh_like_part part = {{bytes, 0}, true};
    for (size_t offset = 0; offset < pattern.size;) {
        bool escaped = starts_with(pattern, offset, escape);
        if (escaped)
            NH_TRY(check_escaped(pattern, offset += escape.size, escape, err));
        size_t size = nh_next_character(pattern, offset) - offset;
        if (!escaped && pattern.data[offset] == '%') {
            NH_PUSH(arena, out->parts, out->count, part, err);
            part = (nh_like_part){{bytes, 0}, true};
        } else {
            bool any = !escaped && pattern.data[offset] == '_';
            memcpy(bytes, any ? &ANY_CHARACTER : pattern.data + offset, size);
            bytes += size;
            part.text.size += size;
            part.literal &= !any;
        }
        offset += size;
    }
    NH_PUSH(arena, out->parts, out->count, part, err);
    return NH_OK;
}

/* These give the offset after the part's match, or NH_NO_MATCH. */

static NH_ALWAYS_INLINE size_t match_at(const nh_like_part *part, nh_slice text, size_t offset) {
    if (part->text.size > text.size - offset)
        return NH_NO_MATCH;
    if (part->literal)
        return nh_text_has(text, offset, part->text) ? offset + part->text.size : NH_NO_MATCH;
    for (size_t i = 0; i < part->text.size; i++) {
        bool any = part->text.data[i] == ANY_CHARACTER;
        if (offset == text.size || (!any && part->text.data[i] != text.data[offset]))
            return NH_NO_MATCH;
        offset = any ? nh_next_character(text, offset) : offset + 1;
    }
    return offset;
}

static size_t match_from(const nh_like_part *part, nh_slice text, size_t offset) {
    if (part->literal) {
        size_t found = nh_padded_find(text, offset, part->text);
        return found == NH_NO_MATCH ? found : found + part->text.size;
    }
    size_t end = NH_NO_MATCH;
    for (; offset < text.size && end == NH_NO_MATCH; offset = nh_next_character(text, offset))
        end = match_at(part, text, offset);
    return end;
}

static bool matches_end(const nh_like_part *part, nh_slice text, size_t offset) {
    if (part->text.size > text.size - offset)
        return false;
    size_t start = text.size - (part->literal ? part->text.size : 0);
    for (size_t left = part->literal ? 0 : nh_count_characters(part->text); left > 0 && start > offset; left--)
        start = nh_previous_character(text, start);
    return match_at(part, text, start) == text.size;
}

bool nh_like_matches(const nh_like *like, nh_slice text) {
    size_t offset = match_at(like->parts, text, 0);
    if (like->count == 1)
        return offset == text.size;
    for (size_t i = 1; i + 1 < like->count && offset != NH_NO_MATCH; i++)
        offset = match_from(&like->parts[i], text, offset);
    return offset != NH_NO_MATCH && matches_end(&like->parts[like->count - 1], text, offset);
}
