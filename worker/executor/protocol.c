/* protocol.c: see protocol.h. */
#include "worker/executor/protocol.h"
#include <errno.h>
#include <sys/mman.h>

nh_status nh_executor_board_map(int fd, nh_executor_board **out, nh_error *err) {
    void *board = mmap(NULL, sizeof **out, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        return nh_fail_errno(err, errno, "cannot share memory with an executor");
    *out = board;
    return NH_OK;
}

nh_packer nh_executor_say(nh_executor_verb verb) {
    nh_packer message = {0};
    nh_pack_uint(&message, verb);
    return message;
}

nh_status nh_executor_send(nh_guest_channel *channel, nh_packer *message, nh_error *err) {
    nh_status status = nh_guest_channel_put(channel, &message->bytes, &message->chunks, err);
    nh_packer_free(message);
    return status;
}

nh_status nh_executor_receive(nh_guest_channel *channel, nh_budget *budget, nh_executor_message *out, nh_error *err) {
    out->bytes.size = 0;
    nh_chunk_list_free(&out->chunks);
    nh_arena_reset(&out->arena);
    NH_TRY(nh_guest_channel_get(channel, budget, &out->bytes, &out->chunks, err));
    out->fields =
        (nh_unpacker){.rest = {out->bytes.data, out->bytes.size}, .chunks = &out->chunks, .arena = &out->arena};
    out->verb = (nh_executor_verb)nh_unpack_below(&out->fields, NH_EXECUTOR_VERB_COUNT);
    return nh_unpacker_check(&out->fields, err);
}

void nh_executor_message_free(nh_executor_message *message) {
    nh_chunk_list_free(&message->chunks);
    nh_bytes_free(&message->bytes);
    nh_arena_free(&message->arena);
}

nh_status nh_plan_leaves_add(nh_arena *arena, const nh_plan *plan, nh_plan_leaves *leaves, nh_error *err) {
    if (plan->input_count == 0)
        NH_PUSH(arena, leaves->items, leaves->count, plan, err);
    for (size_t i = 0; i < plan->input_count; i++)
        NH_TRY(nh_plan_leaves_add(arena, plan->inputs[i], leaves, err));
    return NH_OK;
}
