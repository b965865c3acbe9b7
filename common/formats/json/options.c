/* options.c: see options.h. */
#include "formats/json/options.h"
#include "formats/style_options.h"
#include <strings.h>

enum { MOST_FIELDS = 10000, MULTI_LINE = NH_JSON_SWITCH_COUNT - 1 };

static const struct {
    const char *name, *usual;
    nh_json_leniency flag;
} switches[NH_JSON_SWITCH_COUNT] = {{"allowSingleQuotes", "true", NH_JSON_SINGLE_QUOTES},
                                    {"allowNonNumericNumbers", "true", NH_JSON_NON_FINITE},
                                    {"allowUnquotedControlChars", "false", NH_JSON_CONTROL_CHARACTERS},
                                    {"allowNumericLeadingZeros", "false", NH_JSON_LEADING_ZEROS},
                                    {"allowBackslashEscapingAnyCharacter", "false", NH_JSON_ANY_ESCAPE},
                                    {"allowUnquotedFieldNames", "false", NH_JSON_BARE_KEYS},
                                    {"allowComments", "false", NH_JSON_COMMENTS},
                                    [MULTI_LINE] = {"multiLine", "false", 0}}; /* A value may span lines either way. */

void nh_json_offer_switches(const char **values, nh_option_slot *slots) {
    for (size_t i = 0; i < NH_JSON_SWITCH_COUNT; i++) {
        values[i] = switches[i].usual;
        slots[i] = (nh_option_slot){switches[i].name, &values[i]};
    }
}

nh_status nh_json_read_switches(const char *const *values, unsigned *leniency, nh_error *err) {
    *leniency = 0;
    for (size_t i = 0; i < NH_JSON_SWITCH_COUNT; i++) {
        bool is_on;
        NH_TRY(nh_option_boolean(switches[i].name, values[i], &is_on, err));
        *leniency |= is_on ? switches[i].flag : 0;
    }
    return NH_OK;
}

const char *nh_json_switch_name(nh_json_leniency flag) {
    size_t i = 0;
    while (switches[i].flag != flag)
        i++;
    return switches[i].name;
}

static nh_status parse_mode(const char *name, nh_json_mode *out, nh_error *err) {
    static const char *const names[] = {"FAILFAST", "PERMISSIVE", "DROPMALFORMED"};
    for (*out = 0; *out < NH_COUNT_OF(names); ++*out)
        if (strcasecmp(name, names[*out]) == 0)
            return NH_OK;
    return nh_fail(err, "INVALID_OPTION", "the option \"mode\" is FAILFAST, PERMISSIVE or DROPMALFORMED, not \"%s\"",
                   name);
}

static nh_status parse_separator(const char *text, nh_slice *out, nh_error *err) {
    static const char space[] = " \t\r\n";
    *out = nh_slice_of(text + strspn(text, space));
    while (out->size > 0 && strchr(space, out->data[out->size - 1]))
        out->size--;
    if (!*text || strpbrk(text, "{["))
        return nh_fail(err, "INVALID_OPTION", "the option \"lineSep\" cannot be empty or hold { or [");
    return NH_OK;
}

nh_status nh_json_read_options(nh_arena *arena, nh_options options, const nh_zone *zone, nh_json_reading *out,
                               nh_error *err) {
    *out = (nh_json_reading){.inference = {.arena = arena, .keeps_digits = true, .most_fields = MOST_FIELDS},
                             .corrupt_column = "_corrupt_record"};
    const char *as_strings = "false", *decimals = "false", *drops = "false", *times = "false", *mode = "FAILFAST";
    const char *line_end = "\n", *locale = "en", *without_effect, *values[NH_JSON_SWITCH_COUNT];
    nh_style_options style = {0};
    nh_option_slot slots[] = {[NH_JSON_SWITCH_COUNT + NH_STYLE_OPTION_COUNT] = {"mode", &mode},
                              {"columnNameOfCorruptRecord", &out->corrupt_column},
                              {"primitivesAsString", &as_strings},
                              {"prefersDecimal", &decimals},
                              {"dropFieldIfAllNull", &drops},
                              {"inferTimestamp", &times},
                              {"lineSep", &line_end},
                              {"locale", &locale},
                              /* Types are always those of the whole input, unless a schema is given. */
                              {"samplingRatio", &without_effect},
                              {"inferSchema", &without_effect},
                              {NH_JSON_SAMPLE, &out->sample}};
    nh_json_offer_switches(values, slots);
    nh_style_offer_options(&style, NH_FOR_PARSING, slots + NH_JSON_SWITCH_COUNT);
    NH_TRY(nh_options_match(options, slots, NH_COUNT_OF(slots), "reading JSON", err));
    NH_TRY(parse_separator(line_end, &out->separator, err));
    if (strncasecmp(locale, "en", 2) != 0 || (locale[2] && !strchr("-_", locale[2])))
        return nh_fail(err, "UNSUPPORTED_OPTION", "for JSON, the option \"locale\" can only be English, as in en-US");
    NH_TRY(nh_json_read_switches(values, &out->leniency, err));
    NH_TRY(nh_option_boolean("multiLine", values[MULTI_LINE], &out->is_multi_line, err));
    NH_TRY(nh_option_boolean("primitivesAsString", as_strings, &out->inference.primitives_as_strings, err));
    NH_TRY(nh_option_boolean("prefersDecimal", decimals, &out->inference.prefers_decimals, err));
    NH_TRY(nh_option_boolean("dropFieldIfAllNull", drops, &out->inference.drops_untyped, err));
    bool infers_times;
    NH_TRY(nh_option_boolean("inferTimestamp", times, &infers_times, err));
    out->inference.times = infers_times ? &out->style : NULL;
    NH_TRY(parse_mode(mode, &out->mode, err));
    return nh_style_from_options(arena, &style, zone, &out->style, err);
}

/* Spark's usual patterns end at milliseconds, and a file must not lose the rest. */
static nh_status keep_micros(nh_arena *arena, const nh_time_pattern **pattern, nh_error *err) {
    nh_time_pattern *copy;
    NH_NEW(arena, copy, 1, err);
    *copy = **pattern;
    copy->keeps_micros = true;
    *pattern = copy;
    return NH_OK;
}

nh_status nh_json_write_options(nh_arena *arena, nh_options options, const nh_zone *zone, nh_json_writing *out,
                                nh_error *err) {
    const char *omits_nulls = "true", *pretty = "false", *line_end = "\n";
    nh_style_options style = {0};
    nh_option_slot slots[] = {
        [NH_STYLE_OPTION_COUNT] = {"ignoreNullFields", &omits_nulls}, {"pretty", &pretty}, {"lineSep", &line_end}};
    nh_style_offer_options(&style, NH_FOR_PRINTING, slots);
    const nh_style_options usual = style;
    NH_TRY(nh_options_match(options, slots, NH_COUNT_OF(slots), "writing JSON", err));
    NH_TRY(parse_separator(line_end, &(nh_slice){0}, err));
    out->line_end = nh_slice_of(line_end);
    NH_TRY(nh_option_boolean("ignoreNullFields", omits_nulls, &out->omits_nulls, err));
    NH_TRY(nh_option_boolean("pretty", pretty, &out->is_pretty, err));
    NH_TRY(nh_style_from_options(arena, &style, zone, &out->style, err));
    NH_TRY(style.timestamp == usual.timestamp ? keep_micros(arena, &out->style.timestamp, err) : NH_OK);
    return style.timestamp_ntz == usual.timestamp_ntz ? keep_micros(arena, &out->style.timestamp_ntz, err) : NH_OK;
}
