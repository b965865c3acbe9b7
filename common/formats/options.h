/* options.h: reads and extends the options of a reader or writer. Where a name is repeated, the last one counts. */
#pragma once
#include "formats/format.h"

/* A known option, and where its value goes. Several names may share a place, which holds the default. */
typedef struct {
    const char *name;
    const char **value;
} nh_option_slot;

/* Fails on an option that has no slot. `action` is for the message, such as "reading CSV". */
NH_MUST_USE nh_status nh_options_match(nh_options options, const nh_option_slot *slots, size_t slot_count,
                                       const char *action, nh_error *err);
/* Fills the slots, and replaces *options with an array in the arena of those that have none. */
NH_MUST_USE nh_status nh_options_take(nh_arena *arena, nh_options *options, const nh_option_slot *slots,
                                      size_t slot_count, nh_error *err);
NH_MUST_USE nh_status nh_option_boolean(const char *name, const char *value, bool *out, nh_error *err);
/* Replaces *options with a longer array in the arena, and copies the new names and values there. */
NH_MUST_USE nh_status nh_options_add(nh_arena *arena, nh_options *options, nh_options more, nh_error *err);
