/* guest_calls.c: see guest_calls.h. */
#include "worker/guest_calls.h"
#include "data/gather.h"

static nh_status fail_absent(const char *function_name, nh_error *err) {
    return nh_fail(err, "UNRESOLVED_ROUTINE", "the code of function \"%s\" is not here", function_name);
}

nh_status nh_ask_guest(nh_task *task, const char *function_name, nh_guest_message *message, const nh_batch *batch,
                       nh_error *err) {
    const nh_user_code *code = task->host->user_code;
    if (!code || !code->open_guest)
        return fail_absent(function_name, err);
    NH_TRY(nh_check_cancelled(task, err));
    if (!task->guest)
        NH_TRY(code->open_guest(code, &task->host->cancelled, &task->guest, err));
    message->zone = task->spec->settings.zone;
    if (batch)
        NH_TRY(nh_chunk_list_add_copy(&message->rows, batch, err));
    if (task->guest->exchange(task->guest, message, err) != NH_OK) {
        nh_error_prefix(err, "in function \"%s\": ", function_name);
        return NH_FAILED;
    }
    if (message->verb != NH_GUEST_FAILED)
        return NH_OK;
    const char *detail = nh_arena_copy(task->report_arena, message->bytes.data, message->bytes.size);
    NH_TRY(nh_check_allocated(detail, err));
    task->report->detail = (nh_slice){detail, message->bytes.size};
    return nh_fail(err, "PYTHON_FUNCTION_FAILED", "function \"%s\" raised an exception", function_name);
}

nh_status nh_check_guest_rows(const char *function_name, const nh_guest_message *answer, nh_columns wanted,
                              nh_error *err) {
    if (answer->verb != NH_GUEST_ROWS)
        return nh_fail(err, "CORRUPT_DATA", "function \"%s\" answered out of turn", function_name);
    for (size_t chunk = 0; chunk < answer->rows.count; chunk++) {
        const nh_batch *batch = nh_chunk_batch(answer->rows.items[chunk]);
        if (batch->column_count != wanted.count)
            return nh_fail(err, "PYTHON_RESULT_MISMATCH", "function \"%s\" gave %zu columns, not %zu", function_name,
                           batch->column_count, wanted.count);
        for (size_t i = 0; i < wanted.count; i++)
            if (batch->columns[i].type != wanted.items[i].type)
                return nh_fail(err, "PYTHON_RESULT_MISMATCH", "function \"%s\" gave %s for \"%s\", not %s",
                               function_name, nh_type_label(batch->columns[i].type).text, wanted.items[i].name,
                               nh_type_label(wanted.items[i].type).text);
    }
    return NH_OK;
}

typedef struct {
    nh_task *task;
    const nh_user_function *function;
    const nh_type *arguments; /* A struct. */
} guest_call;

/* Copies the one column of some chunks into a vector. */
static nh_status join_chunks(nh_arena *scratch, const nh_chunk_list *chunks, size_t row_count, nh_vector *out,
                             nh_error *err) {
    nh_vector *pieces;
    nh_pick *picks;
    NH_TAKE(scratch, pieces, chunks->count, err);
    for (size_t i = 0; i < chunks->count; i++)
        NH_TRY(nh_vector_copy(scratch, nh_chunk_batch(chunks->items[i])->columns, &pieces[i], err));
    *out = *pieces;
    if (chunks->count == 1)
        return NH_OK;
    NH_TAKE(scratch, picks, row_count, err);
    for (uint32_t i = 0, taken = 0; i < chunks->count; i++)
        for (uint32_t row = 0; row < pieces[i].count; row++)
            picks[taken++] = (nh_pick){i, row};
    return nh_vector_interleave(scratch, pieces, chunks->count, picks, row_count, out, err);
}

static nh_status call_with(nh_call *call, nh_guest_message *message, nh_vector *out, nh_error *err) {
    const guest_call *self = call->binding->data;
    const char *name = self->function->name;
    nh_batch arguments = {call->count, call->binding->arg_count, (nh_vector *)call->args};
    NH_TRY(nh_ask_guest(self->task, name, message, &arguments, err));
    nh_column result = {.name = "its result", .type = self->function->result};
    NH_TRY(nh_check_guest_rows(name, message, (nh_columns){&result, 1}, err));
    size_t row_count = 0;
    for (size_t i = 0; i < message->rows.count; i++)
        row_count += nh_chunk_batch(message->rows.items[i])->row_count;
    if (row_count != call->count)
        return nh_fail(err, "PYTHON_RESULT_MISMATCH", "function \"%s\" gave %zu values for %zu rows", name, row_count,
                       call->count);
    return join_chunks(call->scratch, &message->rows, row_count, out, err);
}

static nh_status guest_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const guest_call *self = call->binding->data;
    nh_guest_message message = {.verb = NH_GUEST_CALL, .function = self->function->guest, .schema = self->arguments};
    nh_status status = call_with(call, &message, out, err);
    nh_guest_message_free(&message);
    return status;
}

nh_status nh_bind_in_task(const nh_user_code *code, const nh_user_function *function, nh_arena *arena,
                          nh_binding *binding, nh_error *err) {
    nh_task *task = (nh_task *)((const char *)code - offsetof(nh_task, code));
    const nh_user_code *hosts = task->host->user_code;
    if (!function->guest)
        return hosts && hosts->bind ? hosts->bind(hosts, function, arena, binding, err)
                                    : fail_absent(function->name, err);
    if (function->kind != NH_SCALAR)
        return fail_absent(function->name, err);
    guest_call *self;
    nh_field *fields;
    NH_TAKE(arena, self, 1, err);
    NH_TAKE(arena, fields, binding->arg_count, err);
    for (size_t i = 0; i < binding->arg_count; i++) {
        fields[i] = (nh_field){nh_arena_printf(arena, "%zu", i), binding->arg_types[i]};
        NH_TRY(nh_check_allocated(fields[i].name, err));
    }
    *self = (guest_call){.task = task, .function = function};
    binding->flags = NH_MAY_FAIL | NH_VOLATILE;
    binding->kernel = guest_kernel;
    binding->data = self;
    return nh_type_struct(fields, binding->arg_count, &self->arguments, err);
}
