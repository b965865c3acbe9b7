#include "base/bytes.h"
#include <stdio.h>

int nh_slice_compare(nh_slice a, nh_slice b) {
    size_t shared = nh_min(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

char *nh_bytes_reserve_slow(nh_bytes *bytes, size_t more) {
    nh_error ignored;
    size_t needed = nh_max(bytes->size + more + 1, 128);
    if (more > SIZE_MAX / 2 || nh_grow(bytes->budget, &bytes->data, &bytes->capacity, needed, 1, &ignored) != NH_OK) {
        bytes->failed = true;
        return NULL;
    }
    return bytes->data + bytes->size;
}

void nh_bytes_append(nh_bytes *bytes, const void *data, size_t size) {
    char *end = nh_bytes_reserve(bytes, size);
    if (end) {
        nh_copy(end, data, size);
        bytes->size += size;
    }
}

void nh_bytes_printf(nh_bytes *bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *end = nh_bytes_reserve(bytes, length < 0 ? SIZE_MAX : (size_t)length + 1);
    if (!end)
        return;
    va_start(arguments, format);
    bytes->size += (size_t)vsnprintf(end, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

nh_status nh_bytes_check(const nh_bytes *bytes, nh_error *err) {
    return nh_check_allocated(bytes->failed ? NULL : bytes, err);
}

nh_status nh_bytes_finish(nh_bytes *bytes, nh_arena *arena, const char **text, nh_error *err) {
    *text = bytes->failed ? NULL : nh_arena_text(arena, bytes->data, bytes->size);
    nh_bytes_free(bytes);
    return nh_check_allocated(*text, err);
}

void nh_bytes_free(nh_bytes *bytes) {
    nh_free(bytes->data);
    *bytes = (nh_bytes){.budget = bytes->budget};
}
