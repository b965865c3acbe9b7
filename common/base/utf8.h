/* utf8.h: checks that bytes are well-formed UTF-8: no overlong form, surrogate or code point above U+10FFFF. Neither
 * function reads past the slice. */
#pragma once
#include "base/bytes.h"

bool nh_utf8_valid(nh_slice text);
/* The offset of the first sequence that is malformed or cut short; the size if there is none. */
size_t nh_utf8_valid_prefix(nh_slice text);
