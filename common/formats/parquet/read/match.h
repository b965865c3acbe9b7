/* match.h: how the columns of one file meet those of a dataset. Fields go by name, and types may widen. */
#pragma once
#include "data/type.h"

#define NH_PQ_UNPAIRED SIZE_MAX

/* For each field of the struct `wanted`, its position in the struct `stored`. No stored field is used twice, and a name
 * that is spelt the same goes before one that differs in case. */
NH_MUST_USE nh_status nh_pq_pair_fields(nh_arena *arena, const nh_type *wanted, const nh_type *stored, size_t **out,
                                        nh_error *err);
/* Whether values of a type that is not nested can be given as the wanted one. */
bool nh_pq_can_read_as(const nh_type *stored, const nh_type *wanted);
/* The type that holds both, with the fields of `a` first. Fails with CANNOT_MERGE_SCHEMAS. */
NH_MUST_USE nh_status nh_pq_merge_types(nh_arena *arena, const nh_type *a, const nh_type *b, const nh_type **out,
                                        nh_error *err);
