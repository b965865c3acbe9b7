/* arrange.h: brings the rows of each of a window's partitions together, in order. */
#pragma once
#include "worker/sort/buffer.h"

/* Runs the input and pushes its rows, within the task's state_limit. The first keys of the ordering are the
 * partition's; partitions come in an order that depends on nothing but the rows. */
NH_MUST_USE nh_status nh_arrange_partitions(nh_task *task, const nh_plan *input, const nh_sort_spec *spec,
                                            size_t partition_key_count, nh_consumer *out, nh_error *err);
