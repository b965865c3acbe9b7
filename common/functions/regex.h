/* regex.h: Java's regular expressions, run by PCRE2 on valid UTF-8. A matcher holds one pattern at a time and belongs
 * to one thread. */
#pragma once
#include "functions/function.h"
#include "functions/tokenizer.h"

typedef struct nh_regex nh_regex;

/* A binding's `prepare`: makes call->state a matcher. */
NH_MUST_USE nh_status nh_regex_prepare(nh_call *call, nh_arena *arena, nh_error *err);
/* Costs little if it is the pattern already held. Fails with INVALID_PARAMETER_VALUE.PATTERN. */
NH_MUST_USE nh_status nh_regex_use(nh_regex *regex, nh_slice pattern, nh_error *err);

typedef struct {
    bool found;
    size_t start, end;
} nh_match;
/* The first match from `offset` on. Fails with REGEX_TOO_COMPLEX if the pattern backtracks beyond reason. */
NH_MUST_USE nh_status nh_regex_find(nh_regex *regex, nh_slice text, size_t offset, nh_match *out, nh_error *err);

/* Whether splitting at the pattern is the same as cutting at a class of bytes, as for "," or "\s+". */
bool nh_regex_as_class(const nh_regex *regex, nh_byte_class *class, nh_cut *cut);
