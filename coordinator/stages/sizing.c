/* sizing.c: how large tasks and partitions should be. Nothing here changes an answer. */
#include "coordinator/stages/split.h"

enum {
    KB = 1 << 10,
    MB = 1 << 20,
    /* Below this, starting a task costs a noticeable part of running it. */
    SMALLEST_SHARE = 512 * KB,
    /* Keeps the scheduler's memory bounded for any input; past it, shares grow. */
    MOST_SHARES = 1 << 16,
    FEWEST_HASH_PARTITIONS = 16,
    MOST_HASH_PARTITIONS = 512,
    SOURCE_BYTES_PER_HASH_PARTITION = 8 * MB,
    /* A sender fills a chunk for each partition at once, and tiny chunks are slow to read. */
    SLOT_BYTES_PER_HASH_PARTITION = 512 * KB,
};

bool nh_fits_one_task(uint64_t bytes, nh_tuning tuning) {
    return tuning.split_bytes ? bytes <= tuning.split_bytes : bytes < 2 * SMALLEST_SHARE;
}

/* Errs on the high side, since readers can join partitions but not divide them. */
size_t nh_hash_partition_count(uint64_t source_bytes, nh_capacity capacity) {
    size_t for_cache =
        nh_min(source_bytes / SOURCE_BYTES_PER_HASH_PARTITION, capacity.slot_bytes / SLOT_BYTES_PER_HASH_PARTITION);
    size_t wanted = nh_max(for_cache, 2 * capacity.slots), count = FEWEST_HASH_PARTITIONS;
    while (count < wanted && count < MOST_HASH_PARTITIONS)
        count *= 2;
    return count;
}

static uint64_t largest_share(const nh_splitter *splitter, const nh_shuffle *shuffle) {
    const nh_stage *stage = splitter->stage;
    /* The table of a final aggregate should stay in cache; but a part of a write should not be tiny. */
    if (shuffle && shuffle->exchange->route == NH_ROUTE_HASH)
        return nh_min(nh_stage_writes(stage) ? 16 * MB : MB, nh_max(splitter->capacity.slot_bytes / 8, MB));
    if (stage->pays_per_task)
        return 384 * MB;
    if (nh_stage_writes(stage))
        return 128 * MB;
    /* Results wait in their worker's memory, and the submitter sees none until the first task is done. */
    return nh_stage_gives_results(stage) ? 4 * MB : 32 * MB;
}

static uint64_t divide_up(uint64_t bytes, uint64_t share) { return bytes / share + (bytes % share != 0); }

size_t nh_share_count(const nh_splitter *splitter, const nh_shuffle *shuffle, uint64_t bytes) {
    if (splitter->stage->single || nh_fits_one_task(bytes, splitter->tuning))
        return 1;
    if (splitter->tuning.split_bytes)
        return nh_min(divide_up(bytes, splitter->tuning.split_bytes), MOST_SHARES);
    size_t count = nh_min(divide_up(bytes, largest_share(splitter, shuffle)), MOST_SHARES);
    return nh_min(nh_round_up(count, splitter->capacity.slots), bytes / SMALLEST_SHARE);
}

/* Under a limit the first rows are likely to be enough, so shares start small and grow with each wave of tasks. */
uint64_t nh_leading_share_bytes(const nh_splitter *splitter, size_t position) {
    size_t wave = position / splitter->capacity.slots;
    bool starts_small = nh_stage_may_stop_early(splitter->stage) && !splitter->tuning.split_bytes;
    return starts_small && wave < 16 ? (uint64_t)SMALLEST_SHARE << (2 * wave) : UINT64_MAX;
}
