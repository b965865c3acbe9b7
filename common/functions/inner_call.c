/* inner_call.c: see inner_call.h. */
#include "functions/inner_call.h"
#include "data/gather.h"

nh_status nh_inner_call_open(const nh_call *outer, nh_arena *arena, const char *name, const nh_vector *args,
                             size_t count, nh_call *out, nh_error *err) {
    nh_binding *binding;
    const nh_vector **constants;
    NH_NEW(arena, binding, 1, err);
    NH_NEW(arena, constants, count, err);
    NH_TAKE(arena, binding->arg_types, count, err);
    for (size_t i = 0; i < count; i++) {
        binding->arg_types[i] = args[i].type;
        constants[i] = args[i].encoding == NH_CONSTANT ? &args[i] : NULL;
    }
    binding->arg_count = count;
    binding->constants = constants;
    NH_TRY(nh_function_find(name, &binding->function, err));
    NH_TRY(nh_function_bind(arena, binding, err));
    for (size_t i = 0; i < count; i++)
        assert(binding->arg_types[i] == args[i].type);
    *out = (nh_call){.binding = binding, .settings = outer->settings, .partition = outer->partition};
    return binding->prepare ? binding->prepare(out, arena, err) : NH_OK;
}

nh_status nh_inner_call_run(nh_call *inner, nh_arena *scratch, const nh_vector *args, nh_vector *out, nh_error *err) {
    inner->scratch = scratch;
    inner->count = args->count;
    inner->args = args;
    NH_TRY(nh_vector_new(scratch, inner->binding->result, inner->count, out, err));
    if (inner->count == 0)
        return NH_OK;
    out->validity = args->validity;
    NH_TRY(inner->binding->kernel(inner, out, err));
    out->count = inner->count;
    return nh_vector_flatten(scratch, out, out, err);
}
