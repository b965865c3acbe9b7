/* json.h: rows as JSON Lines: an object a line, with every column. Values are spelt as by Spark's to_json, except
 * that dates and timestamps read as they do in a table. Batches must be flat, as those of chunks are. */
#pragma once
#include "formats/format.h"

NH_MUST_USE nh_status nh_json_open_writer(const nh_write_request *request, nh_writer **out, nh_error *err);
