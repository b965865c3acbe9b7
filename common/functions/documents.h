/* documents.h: what the functions of JSON and CSV text share: their options, which are a constant map. */
#pragma once
#include "data/text_style.h"
#include "formats/options.h"
#include "functions/kernel.h"

typedef struct {
    nh_text_style style;
    bool has_zone; /* Else the session's applies. */
    /* For reading: */
    bool fails_fast;
    const char *corrupt_column; /* The string field, if there is one, that gets the text of a malformed row. */
} nh_document_options;

/* Reads the options in an argument, if the call has that many: those that all share, and then the function's own. */
NH_MUST_USE nh_status nh_bind_document_options(nh_arena *arena, const nh_binding *binding, size_t arg,
                                               nh_time_pattern_use use, const nh_option_slot *own, size_t own_count,
                                               nh_document_options *out, nh_error *err);
nh_text_style nh_document_style(const nh_call *call, const nh_document_options *options);

/* Where the corrupt column is in a type, or past its fields. */
size_t nh_corrupt_position(const nh_document_options *options, const nh_type *type);
/* For a result that was parsed from argument 0, with a byte for each row that is not zero if it was malformed: fails
 * or fills the corrupt column. */
NH_MUST_USE nh_status nh_report_malformed(nh_call *call, const nh_document_options *options, const uint8_t *malformed,
                                          nh_vector *out, nh_error *err);

/* Fails unless argument 0 is a literal and not null, as the sample of schema_of_json must be. */
NH_MUST_USE nh_status nh_require_sample(const nh_binding *binding, nh_error *err);
/* Makes a type that was inferred the text of a row, such as STRUCT<a: BIGINT>. */
NH_MUST_USE nh_status nh_put_schema(nh_call *call, nh_vector *out, size_t row, const nh_type *type, nh_error *err);

/* A binding's `prepare`: makes call->state an nh_bytes. */
NH_MUST_USE nh_status nh_prepare_bytes(nh_call *call, nh_arena *arena, nh_error *err);
/* Makes the bytes the text of a row, and empties them. */
NH_MUST_USE nh_status nh_put_bytes(nh_call *call, nh_vector *out, size_t row, nh_bytes *text, nh_error *err);
