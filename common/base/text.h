/* text.h: helpers for what people type and read. */
#pragma once
#include "base/error.h"

/* Keeps the candidate nearest to a misspelt name. Start as {.wanted = name}; `best` stays NULL if none is near. */
typedef struct {
    const char *wanted;
    const char *best;
    size_t distance;
} nh_nearest;
void nh_nearest_offer(nh_nearest *nearest, const char *candidate);

/* Whether two UTF-8 names are equal apart from case. */
bool nh_names_equal(const char *a, const char *b);
/* The same for names that are equal in that way. */
uint64_t nh_name_hash(const char *name);

/* `what` names the option in the message. Sizes are like 4096, 512M or 1.5G. */
NH_MUST_USE nh_status nh_parse_size(const char *what, const char *text, size_t *bytes, nh_error *err);
NH_MUST_USE nh_status nh_parse_count(const char *what, const char *text, size_t most, size_t *count, nh_error *err);
