/* codec.h: the msgpack form of plans. Nodes are written once each, inputs first, so a shared node stays shared. */
#pragma once
#include "data/pack.h"
#include "plan/plan.h"

NH_MUST_USE nh_status nh_pack_plans(nh_packer *packer, const nh_plan *const *roots, size_t count, nh_error *err);
/* Rebuilds the plans with the constructors, in the planner's arena, which must be the unpacker's. They keep their
 * column ids and depend on nothing in the message. */
NH_MUST_USE nh_status nh_unpack_plans(nh_unpacker *unpacker, nh_planner *planner, const nh_plan *const **roots,
                                      size_t *count, nh_error *err);
