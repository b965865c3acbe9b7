/* settings.h: the reader's options. */
#pragma once
#include "formats/format.h"
#include "formats/parquet/read/field.h"

typedef struct {
    bool merges_schemas;
    nh_pq_calendar calendar, int96_calendar; /* Of files that do not say. */
} nh_pq_read_settings;

NH_MUST_USE nh_status nh_pq_read_settings_parse(nh_options options, nh_pq_read_settings *out, nh_error *err);
/* Sets the calendars of a file from its footer, or else from the settings. */
void nh_pq_settle_calendars(const nh_pq_read_settings *settings, const nh_zone *zone, nh_pq_file *file);
