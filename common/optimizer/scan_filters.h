/* scan_filters.h: for the rules that tell a scan about the filters above it. */
#pragma once
#include "optimizer/rule.h"

nh_rule nh_prune_files;
extern const nh_pass nh_find_column_tests, nh_prune_fields;

/* If the node is a filter with only filters between it and a scan, that scan; else NULL. None of them is volatile or
 * has another user, so the scan may drop rows that the node would. */
const nh_plan *nh_filtered_scan(const nh_optimizer *optimizer, const nh_plan *node);
/* The same filters, of which there may be none, on a scan made from the draft. */
NH_MUST_USE nh_status nh_replace_scan(nh_optimizer *optimizer, const nh_plan *node, const nh_plan *draft,
                                      const nh_plan **out, nh_error *err);
