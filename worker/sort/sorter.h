/* sorter.h: a stable sort of any number of rows within the task's state_limit, for whichever operator needs one. Push
 * rows into its consumer; each time its buffer fills, it writes a sorted run to its spool as the next partition. */
#pragma once
#include "worker/chunk_writer.h"
#include "worker/sort/buffer.h"

typedef struct {
    nh_consumer consumer;
    nh_sort_buffer buffer;
    nh_chunk_sink runs; /* Its writer's partition is the number of runs so far. */
    /* When the buffer counts as full. It may be lowered after opening, and then grows back run by run. */
    size_t run_bytes;
} nh_sorter;

/* The spool is borrowed. Start as {0}, and free the sorter even if this fails. */
NH_MUST_USE nh_status nh_sorter_open(nh_task *task, const nh_sort_spec *spec, nh_spool *spool, nh_sorter *out,
                                     nh_error *err);
void nh_sorter_free(nh_sorter *sorter);

/* End with one of these. The first leaves every row in the spool's runs, and the second pushes them all in order. */
NH_MUST_USE nh_status nh_sorter_end_run(nh_sorter *sorter, nh_error *err);
NH_MUST_USE nh_status nh_sorter_finish(nh_sorter *sorter, nh_consumer *out, nh_error *err);
