/* style_options.h: Spark's options for how dates and times are spelt, which files and functions share. */
#pragma once
#include "data/text_style.h"
#include "formats/options.h"

typedef struct {
    nh_time_pattern_use use;
    const char *date, *timestamp, *timestamp_ntz, *zone;
} nh_style_options;

enum { NH_STYLE_OPTION_COUNT = 4 };

/* Gives each its default, and fills that many slots. */
void nh_style_offer_options(nh_style_options *options, nh_time_pattern_use use, nh_option_slot *slots);
/* `zone` applies unless an option names another. */
NH_MUST_USE nh_status nh_style_from_options(nh_arena *arena, const nh_style_options *options, const nh_zone *zone,
                                            nh_text_style *out, nh_error *err);
