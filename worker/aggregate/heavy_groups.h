/* heavy_groups.h: the groups that hold much of a full table, where states keep their values. No hash divides such a
 * group, so each spills to a partition of its own, and is finished from there without a table. */
#pragma once
#include "worker/aggregate/group_table.h"
#include "worker/aggregate/states.h"
#include "worker/pipeline.h"

enum { NH_MOST_HEAVY_GROUPS = 16 };

/* How much a row of saved states holds, in elements and bytes of text. */
size_t nh_saved_weight(const nh_vector *saved_states, size_t call_count, size_t row);

/* Merges the partition, whose rows are keys and saved states of one group, and pushes that group's results. */
NH_MUST_USE nh_status nh_finish_heavy_group(nh_task *task, const nh_state_calls *calls, size_t key_count,
                                            const nh_spool *spool, size_t partition, nh_consumer *out, nh_error *err);
