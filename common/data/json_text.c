/* json_text.c: what the strings on a tape stand for, and finding things by such names. */
#include "base/hash.h"
#include "data/json_scan.h"
#include <utf8proc.h>

static const char ESCAPES[] = NH_JSON_ESCAPES, ESCAPED[] = "\"\\/\b\f\n\r\t";

static int32_t read_hex(const char *digits) {
    int32_t value = 0;
    for (size_t i = 0; i < 4; i++)
        value = value * 16 + (digits[i] <= '9' ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    return value;
}

/* Reads \uXXXX, or a pair of them. As in Java, half a pair becomes a question mark. */
static int32_t read_code_point(const char **at, const char *end) {
    int32_t high = read_hex(*at + 2);
    *at += 6;
    if (high >> 11 != 0xd800 >> 11)
        return high;
    int32_t low = end - *at >= 6 && memcmp(*at, "\\u", 2) == 0 ? read_hex(*at + 2) : 0;
    if (high >= 0xdc00 || low >> 10 != 0xdc00 >> 10)
        return '?';
    *at += 6;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

size_t nh_json_unescape(const nh_json_token *string, char *out) {
    char *next = out;
    for (const char *at = string->text, *end = at + string->size; at < end;) {
        if (*at != '\\') {
            *next++ = *at++;
        } else if (at[1] == 'u') {
            next += utf8proc_encode_char(read_code_point(&at, end), (uint8_t *)next);
        } else {
            const char *known = memchr(ESCAPES, at[1], sizeof ESCAPES - 1);
            *next++ = known ? ESCAPED[known - ESCAPES] : at[1];
            at += 2;
        }
    }
    return (size_t)(next - out);
}

nh_status nh_json_find_key(nh_arena *arena, const nh_json_tape *tape, uint32_t object, nh_slice name, uint32_t *key,
                           nh_error *err) {
    for (; *key < tape->tokens[object].end; *key = tape->tokens[*key + 1].end) {
        nh_slice text;
        NH_TRY(nh_json_text(arena, &tape->tokens[*key], &text, err));
        if (nh_json_same_text(text, name))
            break;
    }
    return NH_OK;
}

void *nh_json_find_named(const nh_map *map, nh_slice name, uint64_t *place) {
    for (*place = nh_hash_bytes(name.data, name.size);; ++*place) {
        nh_slice *found = nh_map_get(map, *place);
        if (!found || nh_json_same_text(*found, name))
            return found;
    }
}
