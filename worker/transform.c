/* transform.c: passes a partition through a guest's function. The function pulls and the engine pushes, so after each
 * batch the function runs until it is hungry again. One batch at a time is on its way in each direction. */
#include "worker/guest_calls.h"

typedef struct {
    nh_consumer consumer;
    nh_task *task;
    const nh_plan *node;
    nh_consumer *out;
    const nh_type *input_schema;
    uint64_t stream;
    bool is_over, must_drain;
} transformer;

static nh_status hand_on(transformer *self, const nh_guest_message *answer, nh_error *err) {
    NH_TRY(nh_check_guest_rows(self->node->transform.name, answer, self->node->columns, err));
    for (size_t i = 0; i < answer->rows.count; i++)
        NH_TRY(nh_push_sliced(self->task, self->out, nh_chunk_batch(answer->rows.items[i]), err));
    return NH_OK;
}

static nh_status run_until_hungry(transformer *self, nh_guest_verb verb, const nh_batch *batch, nh_error *err) {
    for (;; verb = self->out->satisfied ? NH_GUEST_STOP : NH_GUEST_RESUME, batch = NULL) {
        nh_guest_message message = {.verb = verb,
                                    .function = self->node->transform.guest,
                                    .stream = self->stream,
                                    .partition = self->task->spec->partition,
                                    .schema = batch ? self->input_schema : NULL};
        nh_status status = nh_ask_guest(self->task, self->node->transform.name, &message, batch, err);
        bool pauses = message.verb == NH_GUEST_HUNGRY || message.verb == NH_GUEST_DONE;
        if (status == NH_OK && !pauses)
            status = hand_on(self, &message, err);
        nh_guest_message_free(&message);
        self->is_over = message.verb == NH_GUEST_DONE;
        if (status != NH_OK || pauses)
            return status;
    }
}

static nh_status transform_push(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    transformer *self = (transformer *)consumer;
    if (!self->is_over)
        NH_TRY(run_until_hungry(self, NH_GUEST_FEED, batch, err));
    consumer->satisfied = self->out->satisfied || (self->is_over && !self->must_drain);
    return NH_OK;
}

nh_status nh_run_transform(nh_task *task, const nh_plan *node, nh_consumer *out, nh_error *err) {
    transformer self = {.consumer = {.push = transform_push},
                        .task = task,
                        .node = node,
                        .out = out,
                        .stream = ++task->stream_count,
                        .must_drain = nh_must_read_all(node->input)};
    NH_TRY(nh_columns_schema(node->input->columns, &self.input_schema, err));
    NH_TRY(run_until_hungry(&self, NH_GUEST_START, NULL, err));
    if (self.is_over)
        return nh_skip_node(task, node->input, err);
    NH_TRY(nh_run_node(task, node->input, &self.consumer, err));
    return self.is_over ? NH_OK : run_until_hungry(&self, NH_GUEST_FEED, NULL, err);
}
