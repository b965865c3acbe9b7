/* converter.c: see converter.h. */
#include "formats/streams/converter.h"

enum {
    INPUT_BYTES = 64 << 10,
    WINDOW_BYTES = 96 << 10,
    KEPT_BYTES = 4 << 10, /* Of the window before, so that a short step back costs nothing. */
};

static void free_converter(const nh_conversion *conversion, nh_converter *converter) {
    if (converter && conversion->stop)
        conversion->stop(converter);
    nh_free(converter);
}

static nh_status new_converter(const nh_conversion *conversion, nh_converter settings, nh_converter **out,
                               nh_error *err) {
    nh_converter *converter = nh_allocate_zeroed(settings.budget, conversion->size);
    NH_TRY(nh_check_allocated(converter, err));
    *converter = settings;
    if (conversion->start(converter, err) != NH_OK) {
        free_converter(conversion, converter);
        return NH_FAILED;
    }
    *out = converter;
    return NH_OK;
}

typedef struct {
    nh_source source;
    nh_source *inner;
    const nh_conversion *conversion;
    nh_converter settings;
    nh_converter *converter; /* NULL before the first read and after a failure. */
    nh_flow flow;
    uint64_t taken;         /* From the inner source. */
    uint64_t window_offset; /* In the stream. */
    char *input, *window;
} converted_source;

static uint64_t window_end(const converted_source *self) {
    return self->window_offset + (size_t)(self->flow.output - self->window);
}

static void drop_converter(converted_source *self) {
    free_converter(self->conversion, self->converter);
    self->converter = NULL;
}

static nh_status restart(converted_source *self, nh_error *err) {
    drop_converter(self);
    self->taken = self->window_offset = 0;
    self->flow = (nh_flow){.input = self->input, .output = self->window, .room = WINDOW_BYTES};
    return new_converter(self->conversion, self->settings, &self->converter, err);
}

static nh_status take_input(converted_source *self, nh_error *err) {
    nh_flow *flow = &self->flow;
    nh_source *inner = self->inner;
    flow->input = memmove(self->input, flow->input, flow->input_size);
    size_t wanted = nh_min(INPUT_BYTES - flow->input_size, inner->size - self->taken);
    NH_TRY(inner->read(inner, self->taken, self->input + flow->input_size, wanted, err));
    size_t count = nh_min(wanted, inner->size - self->taken);
    self->taken += count;
    flow->input_size += count;
    flow->is_last = self->taken == inner->size;
    return NH_OK;
}

/* Fills the window, so that the checksum of a small file is verified before any of its text is used. */
static nh_status slide_window(converted_source *self, nh_error *err) {
    nh_flow *flow = &self->flow;
    size_t held = WINDOW_BYTES - flow->room, kept = nh_min(held, KEPT_BYTES);
    memmove(self->window, self->window + held - kept, kept);
    self->window_offset += held - kept;
    flow->output = self->window + kept;
    flow->room = WINDOW_BYTES - kept;
    while (flow->room >= NH_STEP_BYTES && !flow->is_done) {
        if (flow->input_size < NH_STEP_BYTES && !flow->is_last)
            NH_TRY(take_input(self, err));
        NH_TRY(self->conversion->step(self->converter, flow, err));
    }
    return NH_OK;
}

static nh_status copy_out(converted_source *self, uint64_t offset, char *bytes, size_t size, nh_error *err) {
    if (!self->converter || offset < self->window_offset)
        NH_TRY(restart(self, err));
    while (size > 0) {
        if (offset < window_end(self)) {
            size_t count = nh_min(size, window_end(self) - offset);
            memcpy(bytes, self->window + (offset - self->window_offset), count);
            bytes += count;
            offset += count;
            size -= count;
        } else if (self->flow.is_done) {
            break;
        } else {
            NH_TRY(slide_window(self, err));
        }
    }
    if (self->flow.is_done)
        self->source.size = window_end(self);
    return NH_OK;
}

static nh_status read_converted(nh_source *source, uint64_t offset, void *bytes, size_t size, nh_error *err) {
    converted_source *self = (converted_source *)source;
    nh_status status = copy_out(self, offset, bytes, size, err);
    if (status != NH_OK)
        drop_converter(self);
    return status;
}

static void close_source(nh_source *source) {
    converted_source *self = (converted_source *)source;
    drop_converter(self);
    self->inner->close(self->inner);
    nh_free(self);
}

nh_status nh_convert_source(const nh_conversion *conversion, const char *encoding, nh_budget *budget,
                            nh_source **source, nh_error *err) {
    nh_source *inner = *source;
    converted_source *self = nh_allocate(budget, sizeof *self + INPUT_BYTES + WINDOW_BYTES);
    if (!self)
        inner->close(inner);
    NH_TRY(nh_check_allocated(self, err));
    *self = (converted_source){.source = {inner->name, NH_UNKNOWN_SIZE, read_converted, close_source},
                               .inner = inner,
                               .conversion = conversion,
                               .settings = {inner->name, encoding, budget},
                               .input = (char *)(self + 1),
                               .window = (char *)(self + 1) + INPUT_BYTES};
    *source = &self->source;
    return NH_OK;
}

typedef struct {
    nh_sink sink;
    nh_sink *target;
    const nh_conversion *conversion;
    nh_converter *converter;
    nh_flow flow;
    nh_bytes waiting; /* Input that is too little for a step. */
    char output[];
} converted_sink;

static nh_status pass_on(converted_sink *self, nh_error *err) {
    size_t size = WINDOW_BYTES - self->flow.room;
    self->flow.output = self->output;
    self->flow.room = WINDOW_BYTES;
    return self->target->write(self->target, self->output, size, err);
}

static nh_status convert_waiting(converted_sink *self, nh_error *err) {
    nh_flow *flow = &self->flow;
    NH_TRY(nh_check_allocated(nh_bytes_reserve(&self->waiting, 0), err));
    NH_TRY(nh_bytes_check(&self->waiting, err));
    flow->input = self->waiting.data;
    flow->input_size = self->waiting.size;
    while (flow->is_last ? !flow->is_done : flow->input_size >= NH_STEP_BYTES) {
        if (flow->room < NH_STEP_BYTES)
            NH_TRY(pass_on(self, err));
        NH_TRY(self->conversion->step(self->converter, flow, err));
    }
    memmove(self->waiting.data, flow->input, flow->input_size);
    self->waiting.size = flow->input_size;
    return NH_OK;
}

static nh_status write_converted(nh_sink *sink, const void *bytes, size_t size, nh_error *err) {
    converted_sink *self = (converted_sink *)sink;
    for (size_t done = 0; done < size; done += INPUT_BYTES) {
        nh_bytes_append(&self->waiting, (const char *)bytes + done, nh_min(size - done, INPUT_BYTES));
        NH_TRY(convert_waiting(self, err));
    }
    return NH_OK;
}

static nh_status finish_converted(nh_sink *sink, nh_error *err) {
    converted_sink *self = (converted_sink *)sink;
    self->flow.is_last = true;
    NH_TRY(convert_waiting(self, err));
    return pass_on(self, err);
}

static void close_sink(nh_sink *sink) {
    converted_sink *self = (converted_sink *)sink;
    free_converter(self->conversion, self->converter);
    nh_bytes_free(&self->waiting);
    nh_free(self);
}

nh_status nh_convert_sink(const nh_conversion *conversion, nh_converter settings, nh_sink *target, nh_sink **out,
                          nh_error *err) {
    converted_sink *self = nh_allocate(settings.budget, sizeof *self + WINDOW_BYTES);
    NH_TRY(nh_check_allocated(self, err));
    *self = (converted_sink){.sink = {write_converted, finish_converted, close_sink},
                             .target = target,
                             .conversion = conversion,
                             .flow = {.output = self->output, .room = WINDOW_BYTES},
                             .waiting = {.budget = settings.budget}};
    if (new_converter(conversion, settings, &self->converter, err) != NH_OK) {
        close_sink(&self->sink);
        return NH_FAILED;
    }
    *out = &self->sink;
    return NH_OK;
}
