/* style_options.c: see style_options.h. */
#include "formats/style_options.h"

void nh_style_offer_options(nh_style_options *options, nh_time_pattern_use use, nh_option_slot *slots) {
    bool prints = use == NH_FOR_PRINTING;
    *options = (nh_style_options){.use = use,
                                  .timestamp = prints ? "yyyy-MM-dd'T'HH:mm:ss.SSSXXX" : NULL,
                                  .timestamp_ntz = prints ? "yyyy-MM-dd'T'HH:mm:ss.SSS" : NULL};
    const nh_option_slot offered[NH_STYLE_OPTION_COUNT] = {{"dateFormat", &options->date},
                                                           {"timestampFormat", &options->timestamp},
                                                           {"timestampNTZFormat", &options->timestamp_ntz},
                                                           {"timeZone", &options->zone}};
    memcpy(slots, offered, sizeof offered);
}

static nh_status compile_pattern(nh_arena *arena, const char *text, nh_time_pattern_use use,
                                 const nh_time_pattern **out, nh_error *err) {
    return text ? nh_time_pattern_compile(arena, nh_slice_of(text), use, out, err) : NH_OK;
}

nh_status nh_style_from_options(nh_arena *arena, const nh_style_options *options, const nh_zone *zone,
                                nh_text_style *out, nh_error *err) {
    *out = (nh_text_style){.zone = zone};
    NH_TRY(options->zone ? nh_zone_find(options->zone, &out->zone, err) : NH_OK);
    NH_TRY(compile_pattern(arena, options->date, options->use, &out->date, err));
    NH_TRY(compile_pattern(arena, options->timestamp, options->use, &out->timestamp, err));
    return compile_pattern(arena, options->timestamp_ntz, options->use, &out->timestamp_ntz, err);
}
