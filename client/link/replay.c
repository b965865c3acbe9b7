/* replay.c: see replay.h. The digest is a sum over rows, so neither their order nor where chunks end matters. */
#include "link/replay.h"
#include "base/hash.h"
#include "data/compare.h"
#include "data/gather.h"
#include <inttypes.h>

static nh_status fail_changed(const nh_replay *replay, nh_error *err) {
    return nh_fail(err, "RESULT_CHANGED",
                   "the job had to run again after %" PRIu64 " of its rows were read, and it gave other rows; "
                   "write them to a file or table, or sort them",
                   replay->given.rows);
}

static void add_rows(nh_tally *tally, const uint64_t *hashes, size_t count) {
    tally->rows += count;
    for (size_t i = 0; i < count; i++)
        tally->digest += nh_random_next(&(uint64_t){hashes[i]});
}

static nh_status filter(nh_replay *replay, nh_chunk *chunk, nh_arena *scratch, nh_chunk **out, nh_error *err) {
    const nh_batch *batch = nh_chunk_batch(chunk);
    uint64_t *hashes;
    NH_NEW(scratch, hashes, batch->row_count, err);
    nh_hash_rows(batch->columns, batch->column_count, hashes);
    size_t old_count = nh_min(replay->given.rows - replay->seen.rows, batch->row_count);
    size_t new_count = batch->row_count - old_count;
    add_rows(&replay->seen, hashes, old_count);
    if (replay->seen.rows == replay->given.rows && replay->seen.digest != replay->given.digest)
        return fail_changed(replay, err);
    if (new_count == 0)
        return NH_OK;
    add_rows(&replay->seen, hashes + old_count, new_count);
    replay->given = replay->seen;
    if (old_count == 0) {
        *out = nh_chunk_retain(chunk);
        return NH_OK;
    }
    nh_batch rest;
    NH_TRY(nh_batch_slice(scratch, batch, old_count, new_count, &rest, err));
    return nh_chunk_new(NULL, &rest, out, err);
}

nh_status nh_replay_filter(nh_replay *replay, nh_chunk *chunk, nh_chunk **out, nh_error *err) {
    nh_arena scratch = nh_arena_empty(NULL);
    *out = NULL;
    nh_status status = filter(replay, chunk, &scratch, out, err);
    nh_arena_free(&scratch);
    return status;
}

nh_status nh_replay_finish(const nh_replay *replay, nh_error *err) {
    return replay->seen.rows == replay->given.rows ? NH_OK : fail_changed(replay, err);
}
