/* bits.c: the bitwise operators, on two's complement integers. */
#include "functions/kernel.h"

typedef enum { AND, OR, XOR, NOT, LEFT, RIGHT, RIGHT_UNSIGNED } bit_operator;

/* As in Java, a shift uses only as many bits of its count as the type needs. */
static NH_ALWAYS_INLINE int64_t combine(bit_operator operation, nh_layout layout, int64_t a, int64_t b) {
    bool is_wide = layout == NH_LAYOUT_I64;
    int shift = (int)(b & (is_wide ? 63 : 31));
    switch (operation) {
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case NOT: return ~a;
    case LEFT: return (int64_t)((uint64_t)a << shift);
    case RIGHT: return a >> shift;
    default: return (int64_t)((is_wide ? (uint64_t)a : (uint32_t)a) >> shift);
    }
}

/* `how` holds the operator and the layout. */
static NH_ALWAYS_INLINE uint64_t bit_step(int how, const void *a, size_t i, const void *b, size_t j, void *target,
                                          size_t row) {
    bit_operator operation = how / NH_LAYOUT_COUNT;
    nh_layout layout = how % NH_LAYOUT_COUNT;
    int64_t right = operation == NOT ? 0 : nh_int_load(operation >= LEFT ? NH_LAYOUT_I32 : layout, b, j);
    nh_int_store(layout, target, row, combine(operation, layout, nh_int_load(layout, a, i), right));
    return 0;
}

static NH_ALWAYS_INLINE nh_status run_in(nh_layout layout, bit_operator operation, nh_call *call, nh_vector *out) {
    int how = (int)(operation * NH_LAYOUT_COUNT + layout);
    if (operation == NOT)
        nh_unary_loop(call, out, bit_step, how);
    else
        nh_binary_loop(call, out, bit_step, how);
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status run(bit_operator operation, nh_call *call, nh_vector *out) {
    switch (out->type->layout) {
    case NH_LAYOUT_I8: return run_in(NH_LAYOUT_I8, operation, call, out);
    case NH_LAYOUT_I16: return run_in(NH_LAYOUT_I16, operation, call, out);
    case NH_LAYOUT_I32: return run_in(NH_LAYOUT_I32, operation, call, out);
    default: return run_in(NH_LAYOUT_I64, operation, call, out);
    }
}
NH_KERNEL(and_kernel, run(AND, call, out))
NH_KERNEL(or_kernel, run(OR, call, out))
NH_KERNEL(xor_kernel, run(XOR, call, out))
NH_KERNEL(not_kernel, run(NOT, call, out))
NH_KERNEL(left_kernel, run(LEFT, call, out))
NH_KERNEL(right_kernel, run(RIGHT, call, out))
NH_KERNEL(right_unsigned_kernel, run(RIGHT_UNSIGNED, call, out))

static nh_status bind_shift(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    binding->result = binding->arg_types[0] = nh_type_of(binding->arg_types[0]->kind == NH_INT64 ? NH_INT64 : NH_INT32);
    return NH_OK;
}

static inline nh_status bit_count_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    return nh_put_int32(out, row, __builtin_popcountll((uint64_t)nh_arg_exact(call, 0, row)));
}
NH_ROW_KERNEL(bit_count_kernel, bit_count_row)

static nh_status bind_bit_count(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *type = binding->arg_types[0];
    if (type->kind == NH_NULL || type->kind == NH_STRING)
        binding->arg_types[0] = nh_type_of(NH_INT64);
    else if (type->kind != NH_BOOLEAN && !nh_type_is_integer(type))
        return nh_fail_arg_type(binding, 0, "an integer or a boolean", err);
    return NH_OK;
}

static inline nh_status bit_get_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    int32_t position = NH_ARG(int32_t, call, 1, row);
    if (position < 0 || position >= 8 * call->args->type->width)
        return nh_fail(err, "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE", "a value of type %s has no bit %d",
                       nh_type_label(call->args->type).text, position);
    return NH_PUT(int8_t, out, row, (int64_t)nh_arg_exact(call, 0, row) >> position & 1);
}
NH_ROW_KERNEL(bit_get_kernel, bit_get_row)

#define PAIR "a same integral, b same integral -> a"
#define SHIFT "col integral, numBits int -> integral"

static const nh_function functions[] = {
    {"&", NULL, PAIR, "The bits that are set in both.", .flags = NH_KEEPS_NULLS, .kernel = and_kernel},
    {"|", NULL, PAIR, "The bits that are set in either.", .flags = NH_KEEPS_NULLS, .kernel = or_kernel},
    {"^", NULL, PAIR, "The bits that are set in just one.", .flags = NH_KEEPS_NULLS, .kernel = xor_kernel},
    {"~", "bitwise_not", "col integral -> col", "Every bit flipped.", .flags = NH_KEEPS_NULLS, .kernel = not_kernel},
    {"<<", "shiftleft", SHIFT, "The bits moved left.", .flags = NH_KEEPS_NULLS, .kernel = left_kernel,
     .bind = bind_shift},
    {">>", "shiftright", SHIFT, "The bits moved right, keeping the sign.", .flags = NH_KEEPS_NULLS,
     .kernel = right_kernel, .bind = bind_shift},
    {">>>", "shiftrightunsigned", SHIFT, "The bits moved right, with zeros coming in.", .flags = NH_KEEPS_NULLS,
     .kernel = right_unsigned_kernel, .bind = bind_shift},
    {"bit_count", NULL, "col any -> int", "How many bits are set.", .flags = NH_KEEPS_NULLS, .kernel = bit_count_kernel,
     .bind = bind_bit_count},
    {"bit_get", "getbit", "col integral, pos int -> tinyint", "One bit; the lowest is at position 0.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = bit_get_kernel},
};
NH_FAMILY(nh_bit_functions, "Bits", functions);
