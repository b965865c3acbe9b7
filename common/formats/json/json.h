/* json.h: JSON Lines, and files of arrays or of objects that span lines. */
#pragma once
#include "data/text_style.h"
#include "formats/format.h"

extern const nh_format nh_format_json;
/* It only writes, for people to read: it keeps nulls and repeated names, and spells times as casts do. */
extern const nh_format nh_format_printed_json;

/* Whether a survey may find more columns, and not only wider types. Then even a scan that reads no column must check
 * every file, since a name may have been bound otherwise for the lack of one. */
static inline bool nh_dataset_may_gain_columns(const nh_dataset *dataset) {
    return dataset->provisional && dataset->format == &nh_format_json;
}

NH_MUST_USE nh_status nh_json_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err);
NH_MUST_USE nh_status nh_json_check_write(const nh_type *schema, nh_options options, nh_error *err);
NH_MUST_USE nh_status nh_json_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err);
