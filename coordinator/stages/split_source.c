/* split_source.c: shares of a scan, query, values or range. The source is seen as one run of bytes, cut at even
 * distances; so a large file is divided and small ones are packed together, in order. A stream cannot be
 * divided, so the cut moves to its nearer end. */
#include "coordinator/stages/split.h"
#include "formats/streams/streams.h"

enum { RANGE_ROW_BYTES = sizeof(int64_t) };
/* However few rows it gives, a range of a query is work for the warehouse. */
enum { LEAST_QUERY_RANGE_BYTES = 1 << 19 };

static uint64_t query_range_count(const nh_query *query) { return query->bound_count > 1 ? query->bound_count - 1 : 1; }

static uint64_t query_range_bytes(const nh_query *query) {
    return nh_max(query->bytes / query_range_count(query), query->bound_count > 0 ? LEAST_QUERY_RANGE_BYTES : 1);
}

uint64_t nh_source_bytes(const nh_plan *source) {
    if (source->kind == NH_PLAN_QUERY)
        return query_range_count(&source->query) * query_range_bytes(&source->query);
    if (source->kind == NH_PLAN_RANGE)
        return nh_min(source->range.count, UINT64_MAX / RANGE_ROW_BYTES) * RANGE_ROW_BYTES;
    uint64_t bytes = 0;
    if (source->kind == NH_PLAN_SCAN)
        for (size_t i = 0; i < source->scan.dataset.file_count; i++)
            bytes += nh_dataset_file_bytes(&source->scan.dataset, i);
    else
        for (size_t i = 0; i < source->values.chunk_count; i++)
            bytes += nh_chunk_bytes(source->values.chunks[i]);
    return bytes;
}

/* How much of the source the shares so far cover. */
typedef struct {
    uint64_t bytes;
    uint64_t item;   /* The next file, chunk, row or range of a query. */
    uint64_t offset; /* In that file. */
} cursor;

static nh_status take_files(nh_arena *arena, const nh_dataset *dataset, cursor *at, uint64_t end, nh_share *share,
                            nh_error *err) {
    while (at->bytes < end) {
        uint64_t size = nh_dataset_file_bytes(dataset, at->item), length = nh_min(size - at->offset, end - at->bytes);
        nh_split split = {at->item, at->offset, at->offset + length, .start_is_record = at->offset == 0};
        if (nh_dataset_is_stream(dataset, at->item)) {
            if (length < size / 2 && share->split_count > 0)
                break;
            length = size;
            split.end = NH_UNKNOWN_SIZE;
        }
        if (length > 0)
            NH_PUSH(arena, share->splits, share->split_count, split, err);
        at->bytes += length;
        at->offset += length;
        if (at->offset == size)
            *at = (cursor){.bytes = at->bytes, .item = at->item + 1};
    }
    return NH_OK;
}

/* Takes whole chunks, rows or ranges, until they cover the source's bytes up to `end`. */
static void take_items(const nh_plan *source, cursor *at, uint64_t end, bool is_last, nh_share *share) {
    share->first = at->item;
    if (source->kind == NH_PLAN_RANGE) {
        at->item = is_last ? source->range.count : (end + RANGE_ROW_BYTES - 1) / RANGE_ROW_BYTES;
        at->bytes = is_last ? end : at->item * RANGE_ROW_BYTES;
    } else if (source->kind == NH_PLAN_QUERY) {
        uint64_t range_bytes = query_range_bytes(&source->query);
        at->item = (end + range_bytes - 1) / range_bytes;
        at->bytes = at->item * range_bytes;
    } else {
        while (at->item < source->values.chunk_count && (is_last || at->bytes < end))
            at->bytes += nh_chunk_bytes(source->values.chunks[at->item++]);
    }
    share->end = at->item;
}

/* At the rows where Spark cuts it, so that what depends on the partition agrees. */
static nh_status split_range_evenly(nh_arena *arena, uint64_t rows, size_t count, nh_shares *out, nh_error *err) {
    NH_NEW(arena, out->items, count, err);
    out->count = count;
    for (size_t i = 0; i < count; i++) {
        nh_share *share = &out->items[i];
        share->first = (uint64_t)((nh_uint128)rows * i / count);
        share->end = (uint64_t)((nh_uint128)rows * (i + 1) / count);
        share->bytes = nh_min(share->end - share->first, UINT64_MAX / RANGE_ROW_BYTES) * RANGE_ROW_BYTES;
    }
    return NH_OK;
}

nh_status nh_split_source(const nh_splitter *splitter, nh_shares *out, nh_error *err) {
    const nh_plan *source = splitter->stage->source;
    if (nh_source_partition_count(source) > 0 && splitter->stage->most_tasks > 0 && !splitter->stage->single)
        return split_range_evenly(splitter->arena, source->range.count, splitter->stage->most_tasks, out, err);
    uint64_t total = nh_source_bytes(source);
    size_t count = nh_share_count(splitter, NULL, total), reached = 1;
    cursor at = {0};
    *out = (nh_shares){0};
    do {
        while (reached < count && nh_shares_end(total, reached, count) <= at.bytes)
            reached++;
        uint64_t start = at.bytes, length = nh_shares_end(total, reached, count) - start;
        uint64_t end = start + nh_min(length, nh_leading_share_bytes(splitter, out->count));
        nh_share share = {0};
        if (source->kind == NH_PLAN_SCAN)
            NH_TRY(take_files(splitter->arena, &source->scan.dataset, &at, end, &share, err));
        else
            take_items(source, &at, end, end == total, &share);
        share.bytes = at.bytes - start;
        reached += reached < count && end == start + length;
        NH_PUSH(splitter->arena, out->items, out->count, share, err);
    } while (at.bytes < total);
    return NH_OK;
}
