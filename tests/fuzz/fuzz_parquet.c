/* fuzz_parquet.c: the Parquet reader, on whole files. */
#include "../unit/formats/parquet_sample.h"
#include "formats/parquet/read/footer.h"
#include "harness.h"

enum { MOST_ENTRIES = 20000 };

nh_slice fuzz_sample(uint64_t *seed) { return parquet_sample(seed); }

/* A few bytes can rightly hold a billion nulls, which would only be slow. */
static bool is_vast(const nh_pq_footer *footer) {
    nh_pq_stored_chunk *chunks = nh_arena_take(&arena, footer->schema.leaf_count * sizeof *chunks);
    bool vast = footer->row_count > MOST_ENTRIES;
    for (size_t i = 0; i < footer->group_count; i++)
        if (nh_pq_chunks_read(footer, &footer->groups[i], chunks, &test_error) == NH_OK)
            for (size_t j = 0; j < footer->schema.leaf_count; j++)
                vast |= chunks[j].entry_count > MOST_ENTRIES;
    return vast;
}

void fuzz_try(nh_slice bytes) {
    nh_dataset dataset;
    nh_source *source;
    nh_pq_footer footer;
    put_bytes("t.parquet", bytes);
    if (open_dataset("parquet", "t.parquet", NO_OPTIONS, NULL, &dataset) != NH_OK)
        return;
    assert_ok(nh_dataset_open_file(&dataset, 0, &source, &test_error));
    assert_ok(nh_pq_footer_read(&arena, source, &footer, &test_error));
    source->close(source);
    if (!is_vast(&footer))
        fuzz_read_file("parquet", "t.parquet", NO_OPTIONS, bytes);
}
