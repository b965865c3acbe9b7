/* json.h: rows as JSON Lines: an object a line, with every column. Values are spelt as by Spark's to_json, except
 * that dates and timestamps read as they do in a table. Batches must be flat, as those of chunks are. */
#pragma once
#include "formats/format.h"

extern const nh_format nh_format_printed_json; /* It only writes. */
