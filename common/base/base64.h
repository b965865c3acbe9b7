/* base64.h: Base64 with the standard digits. */
#pragma once
#include "base/bytes.h"

static inline size_t nh_base64_size(size_t bytes) { return (bytes + 2) / 3 * 4; }
/* Writes one padded line, and gives its size. */
size_t nh_base64_encode(nh_slice bytes, char *out);
/* `out` has room for as many bytes as the text has. As in MIME, what is not a digit is passed over; if `is_strict`,
 * only white space is. Returns whether the text is well formed. */
bool nh_base64_decode(nh_slice text, bool is_strict, char *out, size_t *size);
