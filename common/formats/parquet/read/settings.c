/* settings.c: see settings.h. */
#include "formats/parquet/read/settings.h"
#include "formats/options.h"
#include <strings.h>

static nh_status parse_calendar(const char *name, const char *value, nh_pq_calendar *out, nh_error *err) {
    *out = strcasecmp(value, "LEGACY") == 0      ? NH_PQ_JULIAN
           : strcasecmp(value, "EXCEPTION") == 0 ? NH_PQ_CALENDAR_UNKNOWN
                                                 : NH_PQ_GREGORIAN;
    if (*out == NH_PQ_GREGORIAN && strcasecmp(value, "CORRECTED") != 0)
        return nh_fail(err, "INVALID_OPTION", "the option \"%s\" must be CORRECTED, LEGACY or EXCEPTION, not \"%s\"",
                       name, value);
    return NH_OK;
}

nh_status nh_pq_read_settings_parse(nh_options options, nh_pq_read_settings *out, nh_error *err) {
    const char *merge = "true", *dates = "CORRECTED", *int96 = dates, *ignored;
    const nh_option_slot slots[] = {{"mergeSchema", &merge},
                                    {"datetimeRebaseMode", &dates},
                                    {"int96RebaseMode", &int96},
                                    {"compression", &ignored}};
    NH_TRY(nh_options_match(options, slots, NH_COUNT_OF(slots), "reading Parquet", err));
    NH_TRY(nh_option_boolean(slots[0].name, merge, &out->merges_schemas, err));
    NH_TRY(parse_calendar(slots[1].name, dates, &out->calendar, err));
    return parse_calendar(slots[2].name, int96, &out->int96_calendar, err);
}

/* Spark compares its versions as text, too. */
static nh_pq_calendar calendar_of(const nh_pq_footer *footer, const char *first_gregorian_version, nh_slice legacy_key,
                                  nh_pq_calendar calendar, const nh_zone *zone) {
    if (footer->spark_version.data) {
        bool is_old = nh_slice_compare(footer->spark_version, nh_slice_of(first_gregorian_version)) < 0;
        calendar = is_old || legacy_key.data ? NH_PQ_JULIAN : NH_PQ_GREGORIAN;
    }
    if (calendar != NH_PQ_JULIAN)
        return calendar;
    int32_t offset;
    nh_slice name = footer->spark_zone.data ? footer->spark_zone : nh_slice_of(nh_zone_name(zone));
    bool is_utc =
        nh_slice_compare(name, nh_slice_of("Etc/UTC")) == 0 || (nh_zone_parse_offset(name, &offset) && !offset);
    return is_utc ? NH_PQ_JULIAN : NH_PQ_JULIAN_IN_ZONE;
}

void nh_pq_settle_calendars(const nh_pq_read_settings *settings, const nh_zone *zone, nh_pq_file *file) {
    const nh_pq_footer *footer = file->footer;
    file->calendar = calendar_of(footer, "3.0.0", footer->legacy_dates, settings->calendar, zone);
    file->int96_calendar = calendar_of(footer, "3.1.0", footer->legacy_int96, settings->int96_calendar, zone);
}
