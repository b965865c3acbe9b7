/* spelling.h: numbers and dates as people and spreadsheets write them, which casts do not take. */
#pragma once
#include "formats/csv/infer.h"

typedef struct {
    char text[64 + NH_PADDING];
    size_t size;
} nh_csv_number;

/* For a number such as 1,5, 1.234,5 or 1 234, gives its shape, and spells it with a point and no groups. Else zero. */
nh_shapes nh_csv_respell_number(nh_slice text, nh_csv_number *out);

/* For a date such as 31/01/2024, 2024/1/31, 31.01.2024, 31 Jan 2024 or Jan 31, 2024, perhaps with a time, gives its
 * shapes and the time on the wall. Else zero. The order counts only where both orders make a date. */
nh_shapes nh_csv_parse_spelt_date(nh_slice text, bool day_first, int64_t *local);
