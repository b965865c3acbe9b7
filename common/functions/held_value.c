/* held_value.c: values in and out of held states. */
#include "functions/held_value.h"
#include "data/serial.h"

size_t nh_held_bytes(const nh_type *type) {
    return type->layout >= NH_LAYOUT_STRING ? sizeof(nh_held) : offsetof(nh_held, bytes) + nh_round_up(type->width, 8);
}

static nh_status hold_bytes(nh_held *held, nh_arena *heap, const nh_vector *values, size_t row, nh_error *err) {
    size_t size = nh_serial_size(values, row);
    NH_TRY(nh_check_string_size(size, err));
    if (size > held->capacity || !held->buffer) {
        size_t capacity = nh_round_up(nh_max(size, 2 * (size_t)held->capacity), 16);
        NH_TAKE(heap, held->buffer, capacity, err);
        held->capacity = capacity;
    }
    nh_serial_write(values, row, false, held->buffer);
    held->string = nh_string_view(held->buffer, size);
    return NH_OK;
}

nh_status nh_hold(nh_held *held, nh_arena *heap, const nh_vector *values, size_t row, nh_error *err) {
    size_t slot = row & nh_vector_mask(values), width = values->type->width;
    held->present = nh_valid(values->validity, slot);
    if (!held->present)
        return NH_OK;
    const char *value = (const char *)values->values + slot * width;
    if (nh_type_is_nested(values->type) ||
        (values->type->layout == NH_LAYOUT_STRING && ((const nh_string *)value)->length > NH_STRING_INLINE))
        return hold_bytes(held, heap, values, row, err);
    memcpy(held->bytes, value, width);
    return NH_OK;
}

static nh_status read_nested(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    nh_slice *values;
    NH_NEW(call->scratch, values, call->count, err);
    for (size_t row = 0; row < call->count; row++) {
        const nh_held *held = nh_state_at(states, row);
        if (held->present)
            values[row] = (nh_slice){held->buffer, held->string.length};
    }
    return nh_serial_read(call->scratch, out->type, values, call->count, out, err);
}

nh_status nh_read_held(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    if (nh_type_is_nested(out->type))
        return read_nested(call, states, out, err);
    size_t width = out->type->width;
    for (size_t row = 0; row < call->count; row++) {
        const nh_held *held = nh_state_at(states, row);
        if (held->present)
            memcpy((char *)out->values + row * width, held->bytes, width);
        else
            NH_TRY(nh_put_null(call, out, row, err));
    }
    return NH_OK;
}
