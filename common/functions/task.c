/* task.c: functions that tell where a row is computed, or that stop the job. */
#include "functions/cast.h"

static nh_status partition_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    out->encoding = NH_CONSTANT;
    return nh_put_int32(out, 0, (int32_t)call->partition);
}

static nh_status increasing_id_kernel(nh_call *call, nh_vector *out, NH_UNUSED nh_error *err) {
    int64_t *next = call->state, first = *next;
    for (size_t row = 0, count = call->count; row < count; row++)
        ((int64_t *)out->values)[row] = first + (int64_t)row;
    *next += (int64_t)call->count;
    return NH_OK;
}

static nh_status start_ids(nh_call *call, nh_arena *arena, nh_error *err) {
    enum { ROW_BITS = 33 };
    int64_t *next;
    NH_TAKE(arena, next, 1, err);
    *next = (int64_t)(call->partition << ROW_BITS);
    call->state = next;
    return NH_OK;
}
NH_BIND_RULE(bind_increasing_id, (binding->prepare = start_ids, NH_OK))

/* Where the rows do come from files, the coordinator has put a column in its place. */
static nh_status no_file_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    out->encoding = NH_CONSTANT;
    return nh_put_text(call, out, 0, nh_slice_of(""), err);
}

static nh_status version_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    out->encoding = NH_CONSTANT;
    return nh_put_text(call, out, 0, nh_slice_of("4.1.0 nohassle-" NH_VERSION), err);
}

static nh_status raise_message(const nh_call *call, size_t arg, size_t row, nh_error *err) {
    nh_slice message = arg == call->binding->arg_count  ? nh_slice_of("the condition of assert_true is not true")
                       : nh_arg_is_null(call, arg, row) ? nh_slice_of("null")
                                                        : nh_arg_text(call, arg, row);
    return nh_fail(err, "USER_RAISED_EXCEPTION", "%.*s", (int)message.size, message.data);
}
NH_KERNEL(raise_error_kernel, raise_message(call, 0, 0, err))

static nh_status assert_true_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    for (size_t row = 0; row < call->count; row++)
        if (nh_arg_is_null(call, 0, row) || !NH_ARG(bool, call, 0, row))
            return raise_message(call, 1, row, err);
    return nh_null_kernel(call, out, err);
}

static const nh_function functions[] = {
    {"spark_partition_id", NULL, "-> int", "The number of the partition that holds the row.", .flags = NH_VOLATILE,
     .kernel = partition_kernel},
    {"monotonically_increasing_id", NULL, "-> bigint", "A number of its own for each row; they rise, with gaps.",
     .flags = NH_VOLATILE, .kernel = increasing_id_kernel, .bind = bind_increasing_id},
    {"input_file_name", NULL, "-> string", "The URI of the file that the row comes from, or the empty string.",
     .flags = NH_VOLATILE, .kernel = no_file_kernel},
    {"version", NULL, "-> string", "The version of Spark whose answers are given, and that of nohassle.",
     .kernel = version_kernel},
    {"raise_error", NULL, "'errMsg string -> void", "Fails with the message.", .flags = NH_MAY_FAIL,
     .kernel = raise_error_kernel},
    {"assert_true", NULL, "col boolean, 'errMsg string? -> void", "Null if the condition is true; else it fails.",
     .form = NH_FORM_UNLESS, .flags = NH_MAY_FAIL, .kernel = assert_true_kernel},
};
NH_FAMILY(nh_task_functions, "The running job", functions);
