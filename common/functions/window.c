/* window.c: functions that have a meaning only over a window. They have no kernels; the window operator runs them. */
#include "functions/window.h"
#include "functions/aggregator.h"
#include "functions/coerce.h"

static nh_status describe_call(nh_arena *arena, nh_binding *binding, nh_window_call call, nh_error *err) {
    binding->data = nh_arena_copy(arena, &call, sizeof call);
    return nh_check_allocated(binding->data, err);
}
NH_BIND_RULE(bind_row_number, describe_call(arena, binding, (nh_window_call){.kind = NH_WINDOW_ROW_NUMBER}, err))
NH_BIND_RULE(bind_rank, describe_call(arena, binding, (nh_window_call){.kind = NH_WINDOW_RANK}, err))
NH_BIND_RULE(bind_dense_rank, describe_call(arena, binding, (nh_window_call){.kind = NH_WINDOW_DENSE_RANK}, err))
NH_BIND_RULE(bind_percent_rank, describe_call(arena, binding, (nh_window_call){.kind = NH_WINDOW_PERCENT_RANK}, err))
NH_BIND_RULE(bind_cume_dist, describe_call(arena, binding, (nh_window_call){.kind = NH_WINDOW_CUME_DIST}, err))

static nh_status bind_ntile(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_window_call call = {NH_WINDOW_NTILE, .number = 1};
    if (binding->arg_count > 0 && binding->constants[0] && binding->constants[0]->type->kind != NH_INT32)
        return nh_fail_arg_type(binding, 0, "int", err);
    NH_TRY(nh_positive_option(binding, 0, &call.number, err));
    return describe_call(arena, binding, call, err);
}

static nh_status bind_shift(nh_arena *arena, nh_binding *binding, int direction, nh_error *err) {
    nh_window_call call = {NH_WINDOW_SHIFT, .number = 1};
    NH_TRY(nh_integer_option(binding, 1, &call.number, err));
    NH_TRY(nh_flag_option(binding, 3, &call.ignore_nulls, err));
    call.number *= direction;
    if (binding->arg_count > 2) {
        if (!nh_casts_implicitly(binding->arg_types[2], binding->result))
            return nh_fail_arg_type(binding, 2, nh_type_label(binding->result).text, err);
        binding->arg_types[2] = binding->result;
    }
    return describe_call(arena, binding, call, err);
}
NH_BIND_RULE(bind_lag, bind_shift(arena, binding, -1, err))
NH_BIND_RULE(bind_lead, bind_shift(arena, binding, 1, err))

static nh_status bind_nth_value(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_window_call call = {NH_WINDOW_NTH_VALUE, .number = 1};
    NH_TRY(nh_positive_option(binding, 1, &call.number, err));
    NH_TRY(nh_flag_option(binding, 2, &call.ignore_nulls, err));
    return describe_call(arena, binding, call, err);
}

static const nh_function functions[] = {
    {"row_number", NULL, "-> int", "The row's place in its partition, from 1.", NH_WINDOW, .bind = bind_row_number},
    {"rank", NULL, "-> int", "One more than the number of rows that sort before this one.", NH_WINDOW,
     .bind = bind_rank},
    {"dense_rank", NULL, "-> int", "The rank, without gaps after ties.", NH_WINDOW, .bind = bind_dense_rank},
    {"percent_rank", NULL, "-> double", "The rank, scaled to run from 0 to 1.", NH_WINDOW, .bind = bind_percent_rank},
    {"cume_dist", NULL, "-> double", "The share of the partition that sorts no later than this row.", NH_WINDOW,
     .bind = bind_cume_dist},
    {"ntile", NULL, "n int? -> int", "Which of n nearly equal parts of the partition holds the row.", NH_WINDOW,
     .bind = bind_ntile},
    {"lag", NULL, "col any, offset int?, 'default any?, ignoreNulls boolean? -> col",
     "The value `offset` rows earlier, or the default if there is no such row.", NH_WINDOW, .bind = bind_lag},
    {"lead", NULL, "col any, offset int?, 'default any?, ignoreNulls boolean? -> col",
     "The value `offset` rows later, or the default if there is no such row.", NH_WINDOW, .bind = bind_lead},
    {"nth_value", NULL, "col any, offset int, ignoreNulls boolean? -> col",
     "The value at that place in the frame, from 1.", NH_WINDOW, .bind = bind_nth_value},
};
NH_FAMILY(nh_window_functions, "Window functions", functions);
