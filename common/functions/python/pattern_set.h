/* pattern_set.h: the set of characters that one item of a Python pattern matches. It is written out in full, so that
 * PCRE2's own ideas of case, words and white space play no part. */
#pragma once
#include "base/bytes.h"

/* Start as {.flags = ...}, and end with nh_re_set_write. */
typedef struct {
    unsigned flags;
    bool negated;
    bool ascii[128];
    nh_bytes wide;      /* The other members, as they stand in a class of PCRE2. */
    bool has_non_words; /* Then `wide` also holds the underscore, which it must not. */
} nh_re_set;

/* With their other cases, if the flags say so. False if those are in doubt. */
bool nh_re_set_add_range(nh_re_set *set, int32_t first, int32_t last);
/* The letter is one of dDsSwW. */
void nh_re_set_add_category(nh_re_set *set, char letter);
/* Appends one item that can be repeated, and frees the set. */
void nh_re_set_write(nh_re_set *set, bool for_ascii, nh_bytes *out);
