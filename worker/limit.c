/* limit.c: skips some rows, hands on some more, and then ends its input. */
#include "data/gather.h"
#include "worker/pipeline.h"

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    nh_consumer *out;
    uint64_t to_skip, to_give;
} limit;

static nh_status limit_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    limit *self = (limit *)consumer;
    size_t skipped = nh_min(self->to_skip, batch->row_count);
    size_t count = nh_min(self->to_give, batch->row_count - skipped);
    self->to_skip -= skipped;
    self->to_give -= count;
    if (count == 0)
        return NH_OK;
    nh_batch kept = *batch;
    if (count < batch->row_count)
        NH_TRY(nh_batch_slice(&self->task->scratch, batch, skipped, count, &kept, err));
    NH_TRY(nh_push(self->task, self->out, &kept, err));
    consumer->satisfied = self->to_give == 0 || self->out->satisfied;
    return NH_OK;
}

/* A result without rows still has columns, and those that come from a sample must be checked. */
static nh_status check_samples(nh_task *task, const nh_plan *node, nh_error *err) {
    if (node->kind == NH_PLAN_SCAN && node->scan.dataset.provisional)
        return nh_skip_node(task, node, err);
    for (size_t i = 0; i < node->input_count; i++)
        NH_TRY(check_samples(task, node->inputs[i], err));
    return NH_OK;
}

nh_status nh_run_limit(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    limit self = {{.push = limit_push}, task, out, .to_skip = node->limit.offset, .to_give = node->limit.count};
    return self.to_give > 0 ? nh_run_node(task, node->input, &self.consumer, err)
                            : check_samples(task, node->input, err);
}
