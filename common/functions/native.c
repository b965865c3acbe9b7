/* native.c: see native.h. The row loops are in the job's own code; this lays out their columns and serves their
 * callbacks. */
#include "functions/native.h"
#include "base/utf8.h"
#include "data/gather.h"
#include <stdio.h>

static_assert(sizeof(nh_native_view) == sizeof(nh_string) && (int)NH_NATIVE_INLINE_BYTES == (int)NH_STRING_INLINE,
              "the ABI's view is ours");
static_assert(sizeof(nh_span) == 2 * sizeof(uint32_t), "the ABI's spans are ours");

enum { MAX_EMITTED_ROWS = 1 << 28 };

typedef struct {
    nh_native_batch batch; /* First, so that a callback can find the rest. */
    const nh_native *native;
    nh_arena *scratch, *heap;
    nh_arena printed;
    nh_error *err;
} invocation;

static char *traced_name;

void nh_native_trace(char name[NH_NATIVE_TRACE_BYTES]) { traced_name = name; }

static bool enter(invocation *self, bool (*loop)(nh_native_batch *)) {
    if (!traced_name)
        return loop(&self->batch);
    strncpy(traced_name, self->native->name, NH_NATIVE_TRACE_BYTES - 1);
    bool done = loop(&self->batch);
    traced_name[0] = '\0';
    return done;
}

const nh_type *nh_native_field_type(const nh_native_field *field) {
    static const nh_kind kinds[] = {[NH_NATIVE_STR] = NH_STRING,
                                    [NH_NATIVE_INT64] = NH_INT64,
                                    [NH_NATIVE_DOUBLE] = NH_DOUBLE,
                                    [NH_NATIVE_BOOL] = NH_BOOLEAN};
    return nh_type_of(kinds[field->type]);
}

static nh_status allocate_outputs(invocation *self, size_t capacity) {
    nh_native_batch *batch = &self->batch;
    for (size_t i = 0; i < self->native->output_count; i++) {
        const nh_native_field *field = &self->native->outputs[i];
        size_t width = nh_native_field_type(field)->width;
        char *values;
        NH_TAKE(self->scratch, values, capacity * width, self->err);
        nh_copy(values, batch->outputs[i], batch->capacity * width);
        batch->outputs[i] = values;
        if (field->nullable) {
            bool *present;
            NH_NEW(self->scratch, present, capacity, self->err);
            nh_copy(present, batch->output_present[i], batch->capacity);
            batch->output_present[i] = present;
        }
    }
    batch->capacity = capacity;
    return NH_OK;
}

static bool grow_outputs(nh_native_batch *batch) {
    invocation *self = (invocation *)batch;
    if (batch->capacity < MAX_EMITTED_ROWS)
        return allocate_outputs(self, nh_min(2 * batch->capacity, MAX_EMITTED_ROWS)) == NH_OK;
    nh_error_set(self->err, "TOO_MANY_ROWS", "function \"%s\" emitted more than %d rows for one batch of %zu",
                 self->native->name, MAX_EMITTED_ROWS, batch->count);
    return false;
}

static nh_status check_text(const invocation *self, nh_str text) {
    if (text.size > NH_MAX_STRING_BYTES)
        return nh_fail(self->err, "STRING_TOO_LONG", "function \"%s\" emitted a string of %zu bytes; the most is %d",
                       self->native->name, text.size, NH_MAX_STRING_BYTES);
    if (text.size > 0 && !nh_utf8_valid((nh_slice){text.data, text.size}))
        return nh_fail(self->err, "INVALID_UTF8_STRING", "function \"%s\" emitted a string that is not UTF-8",
                       self->native->name);
    return NH_OK;
}

static bool copy_text(nh_native_batch *batch, nh_str text, nh_native_view *out) {
    invocation *self = (invocation *)batch;
    nh_string string;
    if (check_text(self, text) != NH_OK ||
        nh_string_copy(self->scratch, text.size ? text.data : "", text.size, &string, self->err) != NH_OK)
        return false;
    *out = (nh_native_view){string.words[0], string.words[1]};
    return true;
}

static nh_status keep_in_room(invocation *self, nh_str text, nh_native_room *room) {
    NH_TRY(check_text(self, text));
    if (text.size >= room->spare_bytes) {
        size_t size = nh_max(text.size + 1, 2 * (size_t)room->spare_bytes);
        NH_TAKE(self->heap, room->spare, size, self->err);
        room->spare_bytes = size;
    }
    nh_copy(room->spare, text.data, text.size);
    *room = (nh_native_room){room->spare, room->current, room->spare_bytes, room->current_bytes};
    return NH_OK;
}

static bool keep_text(nh_native_batch *batch, nh_str text, nh_native_room *room) {
    return keep_in_room((invocation *)batch, text, room) == NH_OK;
}

static NH_PRINTF(3, 4) nh_str print_text(nh_native_batch *batch, bool first, const char *format, ...) {
    invocation *self = (invocation *)batch;
    if (first)
        nh_arena_reset(&self->printed);
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = size < 0 ? NULL : nh_arena_take(&self->printed, (size_t)size + 1);
    if (nh_check_allocated(text, self->err) != NH_OK)
        return (nh_str){0};
    va_start(arguments, format);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return (nh_str){text, size};
}

static NH_PRINTF(2, 3) void raise_error(nh_native_batch *batch, const char *format, ...) {
    invocation *self = (invocation *)batch;
    va_list arguments;
    va_start(arguments, format);
    nh_error_set_list(self->err, "USER_RAISED_EXCEPTION", format, arguments);
    va_end(arguments);
    nh_error_prefix(self->err, "function \"%s\" failed: ", self->native->name);
}

static invocation invocation_of(const nh_call *call, nh_error *err) {
    return (invocation){
        .batch = {.count = call->count,
                  .grow = grow_outputs,
                  .copy = copy_text,
                  .keep = keep_text,
                  .print = print_text,
                  .fail = raise_error},
        .native = call->binding->data,
        .scratch = call->scratch,
        .printed = nh_arena_empty(call->scratch->budget),
        .err = err,
    };
}

static invocation invocation_on_states(const nh_call *call, const nh_states *states, nh_error *err) {
    invocation self = invocation_of(call, err);
    self.batch.states = states->base;
    self.batch.stride = states->stride;
    self.batch.groups = states->groups;
    self.heap = states->heap;
    return self;
}

static nh_status hide_null_rows(invocation *self, const uint64_t *validity) {
    if (!validity)
        return NH_OK;
    size_t words = nh_bitmap_words(self->batch.count);
    uint64_t *wanted;
    NH_TAKE(self->scratch, wanted, words, self->err);
    for (size_t i = 0; i < words; i++)
        wanted[i] = self->batch.wanted ? self->batch.wanted[i] & validity[i] : validity[i];
    self->batch.wanted = wanted;
    return NH_OK;
}

static nh_status run_on(invocation *self, const nh_vector *inputs) {
    for (size_t i = 0; i < self->native->input_count; i++) {
        nh_vector flat;
        NH_TRY(nh_vector_flatten(self->scratch, &inputs[i], &flat, self->err));
        self->batch.inputs[i] = flat.values;
        self->batch.input_validity[i] = flat.validity;
        if (!self->native->inputs[i].nullable)
            NH_TRY(hide_null_rows(self, flat.validity));
    }
    bool done = enter(self, self->native->run);
    nh_arena_free(&self->printed);
    return done ? NH_OK : NH_FAILED;
}

/* Makes null the rows that are not marked as present. */
static nh_status mark_absent(invocation *self, const bool *present, nh_vector *vector) {
    if (!present || !memchr(present, false, vector->count))
        return NH_OK;
    NH_TRY(nh_vector_own_validity(self->scratch, vector, self->err));
    for (size_t row = 0; row < vector->count; row++)
        if (!present[row])
            nh_bit_clear(vector->validity, row);
    return NH_OK;
}

static nh_status take_outputs(invocation *self, size_t count, nh_vector *columns) {
    for (size_t i = 0; i < self->native->output_count; i++) {
        columns[i] = (nh_vector){
            .type = nh_native_field_type(&self->native->outputs[i]), .count = count, .values = self->batch.outputs[i]};
        NH_TRY(mark_absent(self, self->batch.output_present[i], &columns[i]));
    }
    return NH_OK;
}

static nh_status run_filter(nh_call *call, nh_vector *out, nh_error *err) {
    invocation self = invocation_of(call, err);
    self.batch.answers = out->values;
    return run_on(&self, call->args);
}

/* The state is the number of rows that the last batch emitted, so that the outputs seldom have to grow. */
static nh_status prepare_emitter(nh_call *call, nh_arena *arena, nh_error *err) {
    size_t *last_emitted;
    NH_NEW(arena, last_emitted, 1, err);
    call->state = last_emitted;
    return NH_OK;
}

static nh_status run_emitter(nh_call *call, nh_vector *out, nh_error *err) {
    size_t *last_emitted = call->state;
    invocation self = invocation_of(call, err);
    self.batch.spans = out->values;
    NH_TRY(allocate_outputs(&self, nh_max(call->count, nh_min(*last_emitted + *last_emitted / 4, MAX_EMITTED_ROWS))));
    NH_TRY(run_on(&self, call->args));
    nh_span last = ((const nh_span *)out->values)[call->count - 1];
    *last_emitted = out->children->count = last.offset + last.length;
    return take_outputs(&self, *last_emitted, out->children->children);
}

static nh_status update_states(nh_call *call, const nh_states *states, nh_error *err) {
    invocation self = invocation_on_states(call, states, err);
    return run_on(&self, call->args);
}

/* The reducer is associative, so a saved state is just one more value. */
static nh_status merge_states(nh_call *call, const nh_states *states, nh_error *err) {
    if (call->args->type->kind != NH_STRUCT)
        return update_states(call, states, err);
    invocation self = invocation_on_states(call, states, err);
    nh_vector saved;
    NH_TRY(nh_vector_flatten(call->scratch, call->args, &saved, err));
    NH_TRY(hide_null_rows(&self, saved.validity));
    return run_on(&self, saved.children);
}

static nh_status save_states(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    invocation self = invocation_on_states(call, states, err);
    NH_TRY(allocate_outputs(&self, call->count));
    NH_TAKE(call->scratch, self.batch.answers, call->count, err);
    if (!enter(&self, self.native->save))
        return NH_FAILED;
    NH_TRY(take_outputs(&self, call->count, out->type->kind == NH_STRUCT ? out->children : out));
    return mark_absent(&self, self.batch.answers, out);
}

static nh_status output_struct(const nh_native *native, const nh_type **out, nh_error *err) {
    nh_field fields[NH_NATIVE_MAX_FIELDS];
    for (size_t i = 0; i < native->output_count; i++)
        fields[i] = (nh_field){native->outputs[i].name, nh_native_field_type(&native->outputs[i])};
    return nh_type_struct(fields, native->output_count, out, err);
}

nh_status nh_native_declare(const nh_native *native, nh_user_function *out, nh_error *err) {
    if (native->version != NH_NATIVE_VERSION)
        return nh_fail(err, "VERSION_MISMATCH", "the job was compiled for another version of nohassle; recompile it");
    *out = (nh_user_function){.name = native->name, .kind = NH_SCALAR, .result = nh_type_of(NH_BOOLEAN)};
    if (native->kind == NH_NATIVE_FILTER)
        return NH_OK;
    const nh_type *row;
    NH_TRY(output_struct(native, &row, err));
    if (native->kind != NH_NATIVE_REDUCE)
        return nh_type_list(row, &out->result, err);
    bool bare = native->output_count == 1 && !native->outputs->nullable;
    out->kind = NH_AGGREGATE;
    out->result = out->saved_type = bare ? row->fields->type : row;
    return NH_OK;
}

static bool takes_arguments(const nh_native *native, const nh_binding *binding) {
    if (binding->arg_count != native->input_count)
        return false;
    for (size_t i = 0; i < native->input_count; i++)
        if (binding->arg_types[i] != nh_native_field_type(&native->inputs[i]))
            return false;
    return true;
}

nh_status nh_native_bind(const nh_native *native, const nh_user_function *function, nh_binding *binding,
                         nh_error *err) {
    nh_user_function declared;
    NH_TRY(nh_native_declare(native, &declared, err));
    if (declared.kind != function->kind || declared.result != function->result || !takes_arguments(native, binding))
        return nh_fail(err, "DATATYPE_MISMATCH", "function \"%s\" has other types in the job's code than in its plan",
                       function->name);
    binding->data = native;
    binding->flags = NH_MAY_FAIL | NH_VOLATILE;
    if (native->kind == NH_NATIVE_REDUCE) {
        binding->aggregator = (nh_aggregator){.state_bytes = nh_round_up(native->state_bytes, 8),
                                              .saved_type = declared.saved_type,
                                              .update = update_states,
                                              .merge = merge_states,
                                              .save = save_states,
                                              .finish = save_states};
    } else if (native->kind == NH_NATIVE_FILTER) {
        binding->kernel = run_filter;
    } else {
        binding->kernel = run_emitter;
        binding->prepare = prepare_emitter;
    }
    return NH_OK;
}
