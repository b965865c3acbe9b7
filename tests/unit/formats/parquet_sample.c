/* parquet_sample.c: see parquet_sample.h. */
#include "parquet_sample.h"

nh_slice parquet_sample(uint64_t *seed) {
    const nh_type *types[] = {random_type(seed, 3), random_type(seed, 1)}, *schema;
    assert_ok(nh_type_struct((nh_field[]){{"a", types[0]}, {"b", types[1]}}, 2, &schema, &test_error));
    nh_batch rows = random_batch(seed, &arena, types, 2, 1 + random_below(seed, 80));
    nh_options options = OPTIONS({"compression", random_below(seed, 4) ? "none" : "snappy"},
                                 {"parquet.block.row.count.limit", "50"}, {"parquet.page.size", "100"});
    return write_batch("parquet", options, schema, NULL, &rows);
}
