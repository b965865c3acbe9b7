/* union.c: gives the rows of each input in turn. */
#include "worker/pipeline.h"

nh_status nh_run_union(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    for (size_t i = 0; i < node->input_count; i++)
        NH_TRY(out->satisfied ? nh_skip_node(task, node->inputs[i], err)
                              : nh_run_node(task, node->inputs[i], out, err));
    return NH_OK;
}
