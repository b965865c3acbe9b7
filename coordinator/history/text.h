/* text.h: makes users' text fit to be kept, and fit to be shown. */
#pragma once
#include "base/bytes.h"

/* Appends the text as valid UTF-8, with *** for whatever looks like a password, and cut to about `most_bytes`. */
void nh_put_cleaned(nh_bytes *out, nh_slice text, size_t most_bytes);
/* Appends the text with one space for each run of white space, and none at its ends. */
void nh_put_one_line(nh_bytes *out, const char *text);
/* Appends valid UTF-8 with \uXXXX for each character that a terminal would obey. Compact JSON keeps its meaning. */
void nh_put_inert(nh_bytes *out, nh_slice text);

/* These append, for example, "250 ms" and "1 task". */
void nh_put_duration(nh_bytes *out, uint64_t microseconds);
void nh_put_count(nh_bytes *out, uint64_t count, const char *noun);
