/* options.h: Spark's options for reading and writing JSON. Their text is borrowed, and patterns are in the arena. */
#pragma once
#include "data/json_infer.h"
#include "formats/options.h"

/* The options that say what is accepted as JSON, which functions take too. The first call gives each its default and
 * its slot, and the second gives the nh_json_leniency flags once they are matched. */
enum { NH_JSON_SWITCH_COUNT = 8 };
void nh_json_offer_switches(const char **values, nh_option_slot *slots);
NH_MUST_USE nh_status nh_json_read_switches(const char *const *values, unsigned *leniency, nh_error *err);
const char *nh_json_switch_name(nh_json_leniency flag);

/* Inspection adds this one if it infers the schema: the shape of its sample. */
#define NH_JSON_SAMPLE "inspected.shape"

typedef enum { NH_JSON_FAILFAST, NH_JSON_PERMISSIVE, NH_JSON_DROPMALFORMED } nh_json_mode;

typedef struct {
    nh_text_style style;
    nh_json_inference inference; /* Points at the style. */
    unsigned leniency;
    nh_json_mode mode;
    bool is_multi_line;
    nh_slice separator; /* What ends records besides white space; may be empty. */
    const char *corrupt_column;
    const char *sample; /* NULL if the schema was given. */
} nh_json_reading;

typedef struct {
    nh_text_style style;
    bool omits_nulls, is_pretty;
    nh_slice line_end;
} nh_json_writing;

/* `zone` applies unless an option names another. */
NH_MUST_USE nh_status nh_json_read_options(nh_arena *arena, nh_options options, const nh_zone *zone,
                                           nh_json_reading *out, nh_error *err);
NH_MUST_USE nh_status nh_json_write_options(nh_arena *arena, nh_options options, const nh_zone *zone,
                                            nh_json_writing *out, nh_error *err);
