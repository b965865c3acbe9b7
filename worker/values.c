/* values.c: gives the task's share of the rows that the plan itself holds. */
#include "worker/pipeline.h"

nh_status nh_run_values(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    size_t end = nh_min(task->spec->end, node->values.chunk_count);
    for (size_t i = task->spec->first; i < end && !out->satisfied; i++)
        NH_TRY(nh_push_sliced(task, out, nh_chunk_batch(node->values.chunks[i]), err));
    return NH_OK;
}
