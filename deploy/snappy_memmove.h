/* snappy_memmove.h: setup.sh puts this in front of Snappy's C++ sources. Their decompressor moves 32 bytes for every
 * tag and counts on that being inlined, which Clang does but GCC does not. The call would double its time. */
#pragma once
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

namespace std {
__attribute__((always_inline)) inline void *inlined_memmove(void *target, const void *source, size_t size) {
    char low[16], high[16];
    if (!__builtin_constant_p(size) || size != sizeof low + sizeof high)
        return memmove(target, source, size);
    memcpy(low, source, sizeof low);
    memcpy(high, static_cast<const char *>(source) + sizeof low, sizeof high);
    memcpy(target, low, sizeof low);
    memcpy(static_cast<char *>(target) + sizeof low, high, sizeof high);
    return target;
}
} // namespace std

#define memmove inlined_memmove
