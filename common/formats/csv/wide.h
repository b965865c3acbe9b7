/* wide.h: AVX2 forms of the commonest conversions, which take four fields at once, one in each 64-bit lane. Like the
 * parsers of quick.h, they accept only the plainest spellings. */
#pragma once
#include "base/cpu.h"
#include "data/type.h"

/* One field of a block's records, and where its values go. */
typedef struct {
    const char *block;
    const uint32_t *marks; /* Moved along, so that a record's mark leads to the field. */
    uint32_t gap;          /* Between a mark and the field after it. */
    int quote;
    char decimal_mark;
    nh_slice null_value;
    void *values;
} nh_csv_cells;

/* Converts some of the `count` rows from `first` on, at most 64; returns a bit for each that it did. */
typedef uint64_t nh_csv_wide_kernel(const nh_csv_cells *cells, const uint32_t *record_marks, size_t first,
                                    size_t count);

/* NULL if the kind has none, or the processor cannot run it. */
nh_csv_wide_kernel *nh_csv_find_wide_kernel(nh_kind kind);
