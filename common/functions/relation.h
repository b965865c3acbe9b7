/* relation.h: equality and order of whole vectors, by the rules of data/compare.h. */
#pragma once
#include "functions/kernel.h"

typedef enum { NH_EQUAL, NH_LESS } nh_relation;

/* Writes, for each of `count` rows, whether `a` stands in the relation to `b`: 0 or 1, and either for a null row.
 * They have one orderable type, and are flat or constant. */
void nh_relate(nh_relation relation, const nh_vector *a, const nh_vector *b, size_t count, int8_t *holds);
/* Lets arguments that differ only in the names of struct fields be compared, by asking for the type of the first. */
void nh_ignore_field_names(nh_binding *binding);
