#include "data/string.h"

/* The first word holds the length and then four bytes. */
const uint64_t nh_string_masks[NH_STRING_INLINE + 1][2] = {
    {0, 0},
    {0xffULL << 32, 0},
    {0xffffULL << 32, 0},
    {0xffffffULL << 32, 0},
    {0xffffffffULL << 32, 0},
    {0xffffffffULL << 32, 0xff},
    {0xffffffffULL << 32, 0xffff},
    {0xffffffffULL << 32, 0xffffff},
    {0xffffffffULL << 32, 0xffffffff},
    {0xffffffffULL << 32, 0xffffffffff},
    {0xffffffffULL << 32, 0xffffffffffff},
    {0xffffffffULL << 32, 0xffffffffffffff},
    {0xffffffffULL << 32, 0xffffffffffffffff},
};

nh_status nh_string_copy(nh_arena *arena, const char *data, size_t length, nh_string *out, nh_error *err) {
    if (length <= NH_STRING_INLINE) {
        nh_string string = {.words = {length, 0}};
        nh_copy(string.bytes, data, length);
        *out = string;
        return NH_OK;
    }
    NH_TRY(nh_check_string_size(length, err));
    const char *copy = nh_arena_copy(arena, data, length);
    NH_TRY(nh_check_allocated(copy, err));
    *out = nh_string_view(copy, length);
    return NH_OK;
}

void nh_strings_move(nh_string *strings, size_t count, char *text) {
    for (size_t i = 0; i < count; i++) {
        if (strings[i].length > NH_STRING_INLINE) {
            strings[i].pointer = memcpy(text, strings[i].pointer, strings[i].length);
            text += strings[i].length;
        }
    }
}
