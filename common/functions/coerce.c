/* coerce.c: common types and implicit casts. */
#include "functions/coerce.h"
#include "base/text.h"
#include "functions/kernel.h"

static bool is_atomic(const nh_type *type) { return type->kind > NH_NULL && type->kind < NH_OBJECT; }

bool nh_casts_implicitly(const nh_type *from, const nh_type *to) {
    if (from == to || from->kind == NH_NULL)
        return true;
    if (from->kind == NH_LIST && to->kind == NH_LIST)
        return nh_casts_implicitly(from->fields[0].type, to->fields[0].type);
    if (from->kind == NH_STRING || to->kind == NH_STRING)
        return is_atomic(from) && is_atomic(to);
    return (nh_type_is_numeric(from) && nh_type_is_numeric(to)) ||
           (nh_type_is_datetime(from) && nh_type_is_datetime(to));
}

/* Past 38 digits, those before the point are kept. */
static const nh_type *common_decimal(const nh_type *a, const nh_type *b) {
    size_t whole = nh_max(a->precision - a->scale, b->precision - b->scale);
    size_t scale = nh_min(nh_max(a->scale, b->scale), NH_MAX_PRECISION - whole);
    return nh_type_decimal((int)(whole + scale), (int)scale);
}

static const nh_type *common_with_string(const nh_type *other) {
    if (nh_type_is_numeric(other))
        return nh_type_of(nh_type_is_integer(other) ? NH_INT64 : NH_DOUBLE);
    return is_atomic(other) && !nh_type_is_interval(other) ? other : NULL;
}

/* For two different types that are not null. */
static const nh_type *common_atomic(const nh_type *a, const nh_type *b) {
    if (a->kind == NH_STRING || b->kind == NH_STRING)
        return common_with_string(a->kind == NH_STRING ? b : a);
    if (nh_type_is_datetime(a) && nh_type_is_datetime(b))
        return nh_type_of(a->kind == NH_TIMESTAMP || b->kind == NH_TIMESTAMP ? NH_TIMESTAMP : NH_TIMESTAMP_NTZ);
    if (nh_type_is_ansi_interval(a) && a->kind == b->kind)
        return nh_type_interval(nh_min(a->first_field, b->first_field), nh_max(a->last_field, b->last_field));
    if (!nh_type_is_numeric(a) || !nh_type_is_numeric(b))
        return NULL;
    if (nh_type_is_float(a) || nh_type_is_float(b))
        return nh_type_of(NH_DOUBLE);
    if (a->kind == NH_DECIMAL || b->kind == NH_DECIMAL)
        return common_decimal(nh_decimal_type_for(a), nh_decimal_type_for(b));
    return a->kind > b->kind ? a : b;
}

/* Leaves *out as it is if some pair of fields has no common type. */
static nh_status common_nested(const nh_type *a, const nh_type *b, nh_field *fields, const nh_type **out,
                               nh_error *err) {
    for (size_t i = 0; i < a->field_count; i++) {
        fields[i].name = a->fields[i].name;
        NH_TRY(nh_common_type(a->fields[i].type, b->fields[i].type, &fields[i].type, err));
        if (!fields[i].type || !nh_names_equal(a->fields[i].name, b->fields[i].name))
            return NH_OK;
    }
    if (a->kind == NH_LIST)
        return nh_type_list(fields[0].type, out, err);
    if (a->kind == NH_MAP)
        return nh_type_map(fields[0].type, fields[1].type, out, err);
    return nh_type_struct(fields, a->field_count, out, err);
}

nh_status nh_common_type(const nh_type *a, const nh_type *b, const nh_type **out, nh_error *err) {
    if (a == b || a->kind == NH_NULL || b->kind == NH_NULL) {
        *out = a->kind == NH_NULL ? b : a;
        return NH_OK;
    }
    *out = common_atomic(a, b);
    if (!nh_type_is_nested(a) || a->kind != b->kind || a->field_count != b->field_count)
        return NH_OK;
    nh_field *fields = nh_allocate_zeroed(NULL, a->field_count * sizeof *fields);
    NH_TRY(nh_check_allocated(fields, err));
    nh_status status = common_nested(a, b, fields, out, err);
    nh_free(fields);
    return status;
}

nh_status nh_widen_to_arg(const nh_binding *binding, size_t arg, const nh_type **common, nh_error *err) {
    const nh_type *so_far = *common, *next = binding->arg_types[arg], *wider;
    NH_TRY(nh_common_type(so_far, next, &wider, err));
    if (!wider)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.DATA_DIFF_TYPES", "%s and %s have no common type",
                               nh_type_label(so_far).text, nh_type_label(next).text);
    *common = wider;
    return NH_OK;
}

nh_status nh_unify_args(nh_binding *binding, size_t first, size_t step, nh_error *err) {
    const nh_type *common = nh_type_of(NH_NULL);
    for (size_t arg = first; arg < binding->arg_count; arg += step)
        NH_TRY(nh_widen_to_arg(binding, arg, &common, err));
    for (size_t arg = first; arg < binding->arg_count; arg += step)
        binding->arg_types[arg] = common;
    return NH_OK;
}

void nh_match_decimal_operands(nh_binding *binding) {
    for (size_t arg = 0; arg < 2; arg++) {
        const nh_type *type = binding->arg_types[arg];
        if (!nh_type_is_integer(type) || binding->arg_types[1 - arg]->kind != NH_DECIMAL)
            continue;
        int64_t value;
        bool shrinks = type->kind != NH_INT8 && nh_constant_int(binding, arg, &value);
        binding->arg_types[arg] = shrinks ? nh_type_decimal(nh_decimal_digits(value), 0) : nh_decimal_type_for(type);
    }
}

nh_status nh_unify_operands(nh_binding *binding, nh_error *err) {
    const nh_type *common;
    NH_TRY(nh_common_type(binding->arg_types[0], binding->arg_types[1], &common, err));
    if (!common)
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
                               "the two sides have no common type");
    binding->arg_types[0] = binding->arg_types[1] = common;
    return NH_OK;
}

const nh_type *nh_decimal_type_near(const nh_type *type) {
    return type->kind == NH_DOUBLE  ? nh_type_decimal(30, 15)
           : type->kind == NH_FLOAT ? nh_type_decimal(14, 7)
                                    : nh_decimal_type_for(type);
}
