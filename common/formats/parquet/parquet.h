/* parquet.h: Apache Parquet files. */
#pragma once
#include "formats/format.h"

extern const nh_format nh_format_parquet;

/* The parts of nh_format_parquet. */
NH_MUST_USE nh_status nh_pq_open_reader(const nh_read_request *request, nh_reader **out, nh_error *err);
NH_MUST_USE nh_status nh_pq_check_write(const nh_type *schema, nh_options options, nh_error *err);
NH_MUST_USE nh_status nh_pq_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err);

/* Stands in a struct of a dataset's schema for a field that is not to be read. */
static inline nh_field nh_pq_gap(void) { return (nh_field){"", nh_type_of(NH_NULL)}; }
