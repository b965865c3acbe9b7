#include "functions/datetime.h"
#include "functions/coerce.h"

nh_status nh_wall_times(const nh_call *call, size_t arg, nh_vector *out, nh_error *err) {
    *out = call->args[arg];
    const nh_zone *zone = nh_zone_for(call, out->type);
    if (!zone)
        return NH_OK;
    size_t count = out->encoding == NH_CONSTANT ? 1 : call->count;
    int64_t *times;
    NH_TAKE(call->scratch, times, count, err);
    for (size_t row = 0; row < count; row++)
        times[row] = nh_zone_to_local(zone, ((const int64_t *)out->values)[row]);
    out->values = times;
    return NH_OK;
}

nh_status nh_bind_meaning(nh_arena *arena, nh_binding *binding, size_t arg, nh_name_reader reader,
                          unsigned cleared_flags, nh_error *err) {
    const nh_vector *name = nh_constant_arg(binding, arg);
    if (!name)
        return NH_OK;
    binding->flags &= ~cleared_flags;
    return reader(arena, nh_string_slice(name->values), &binding->data, err);
}

nh_status nh_read_meanings(const nh_call *call, size_t arg, nh_name_reader reader, const nh_vector *out,
                           const void ***meanings, nh_error *err) {
    const void *meaning = call->binding->data, **all;
    const nh_string *last = NULL;
    NH_TAKE(call->scratch, all, call->count, err);
    *meanings = all;
    if (meaning) {
        for (size_t row = 0, count = call->count; row < count; row++)
            all[row] = meaning;
        return NH_OK;
    }
    for (size_t row = 0; row < call->count; row++) {
        const nh_string *name = nh_arg_string(call, arg, row);
        if (nh_valid(out->validity, row) && name != last) {
            if (!last || !nh_string_equal(name, last))
                NH_TRY(reader(call->scratch, nh_string_slice(name), &meaning, err));
            last = name;
        }
        all[row] = meaning;
    }
    return NH_OK;
}

nh_status nh_read_zone(NH_UNUSED nh_arena *arena, nh_slice name, const void **meaning, nh_error *err) {
    char text[NH_MAX_ZONE_NAME + 1] = "";
    const nh_zone *zone;
    nh_copy(text, name.data, nh_min(name.size, NH_MAX_ZONE_NAME));
    if (strlen(text) != name.size)
        return nh_fail(err, "INVALID_TIMEZONE", "no time zone has a name of %zu such bytes", name.size);
    NH_TRY(nh_zone_find(text, &zone, err));
    *meaning = zone;
    return NH_OK;
}

nh_status nh_want_type(nh_binding *binding, size_t arg, const nh_type *type, nh_error *err) {
    if (!nh_casts_implicitly(binding->arg_types[arg], type))
        return nh_fail_arg_type(binding, arg, nh_type_label(type).text, err);
    binding->arg_types[arg] = type;
    return NH_OK;
}

nh_status nh_want_timestamp(nh_binding *binding, size_t arg, nh_error *err) {
    bool has_no_zone = binding->arg_types[arg]->kind == NH_TIMESTAMP_NTZ;
    return has_no_zone ? NH_OK : nh_want_type(binding, arg, nh_type_of(NH_TIMESTAMP), err);
}

nh_status nh_want_days(nh_binding *binding, size_t arg, nh_error *err) {
    nh_kind kind = binding->arg_types[arg]->kind;
    if (kind != NH_NULL && (kind < NH_INT8 || kind > NH_INT32))
        return nh_fail_arg_type(binding, arg, "an int, the number of days", err);
    binding->arg_types[arg] = nh_type_of(NH_INT32);
    return NH_OK;
}
