/* zstd.c: RFC 8878 files of any number of frames. */
#include "formats/streams/converter.h"
#include <zstd.h>
#include <zstd_errors.h>

/* As much as `zstd --ultra -22` and `zstd --long` use. */
enum { MAX_WINDOW_BITS = 27 };

typedef struct {
    nh_converter converter;
    ZSTD_DCtx *reading;
    ZSTD_CCtx *writing;
    size_t charged_bytes;
    bool is_in_frame, has_ended_frame;
} zstd_state;

/* The library allocates its window itself. */
static void charge(zstd_state *self) {
    size_t bytes = ZSTD_sizeof_DCtx(self->reading) + ZSTD_sizeof_CCtx(self->writing);
    if (bytes <= self->charged_bytes)
        return;
    nh_budget_charge(self->converter.budget, bytes - self->charged_bytes);
    self->charged_bytes = bytes;
}

static void stop(nh_converter *converter) {
    zstd_state *self = (zstd_state *)converter;
    ZSTD_freeDCtx(self->reading);
    ZSTD_freeCCtx(self->writing);
    nh_budget_refund(converter->budget, self->charged_bytes);
}

static nh_status start_reading(nh_converter *converter, nh_error *err) {
    zstd_state *self = (zstd_state *)converter;
    NH_TRY(nh_check_allocated(self->reading = ZSTD_createDCtx(), err));
    ZSTD_DCtx_setParameter(self->reading, ZSTD_d_windowLogMax, MAX_WINDOW_BITS);
    return NH_OK;
}

static nh_status fail_to_read(const zstd_state *self, size_t result, nh_error *err) {
    const char *name = self->converter.name;
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_prefix_unknown: return nh_fail_foreign_bytes(&self->converter, "zstd", !self->has_ended_frame, err);
    case ZSTD_error_memory_allocation: return nh_check_allocated(NULL, err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return nh_fail(err, "LIMIT_EXCEEDED", "\"%s\" needs a zstd window of more than %d MiB", name,
                       1 << (MAX_WINDOW_BITS - 20));
    default:
        return nh_fail(err, "CORRUPT_FILE", "\"%s\" is corrupt: zstd says \"%s\"", name, ZSTD_getErrorName(result));
    }
}

static nh_status read_step(nh_converter *converter, nh_flow *flow, nh_error *err) {
    zstd_state *self = (zstd_state *)converter;
    flow->is_done = flow->input_size == 0 && !self->is_in_frame;
    if (flow->is_done)
        return NH_OK;
    ZSTD_inBuffer input = {flow->input, flow->input_size, 0};
    ZSTD_outBuffer output = {flow->output, flow->room, 0};
    size_t result = ZSTD_decompressStream(self->reading, &output, &input);
    if (ZSTD_isError(result))
        return fail_to_read(self, result, err);
    charge(self);
    nh_flow_advance(flow, input.pos, output.pos);
    self->is_in_frame = result != 0;
    self->has_ended_frame |= result == 0;
    return self->is_in_frame && input.size == 0 && output.pos == 0 ? nh_fail_cut_short(converter, "zstd", err) : NH_OK;
}

const nh_conversion nh_from_zstd = {sizeof(zstd_state), start_reading, read_step, stop};

static nh_status start_writing(nh_converter *converter, nh_error *err) {
    zstd_state *self = (zstd_state *)converter;
    NH_TRY(nh_check_allocated(self->writing = ZSTD_createCCtx(), err));
    ZSTD_CCtx_setParameter(self->writing, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(self->writing, ZSTD_c_checksumFlag, 1);
    return NH_OK;
}

static nh_status write_step(nh_converter *converter, nh_flow *flow, nh_error *err) {
    zstd_state *self = (zstd_state *)converter;
    ZSTD_inBuffer input = {flow->input, flow->input_size, 0};
    ZSTD_outBuffer output = {flow->output, flow->room, 0};
    size_t result = ZSTD_compressStream2(self->writing, &output, &input, flow->is_last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(result))
        return nh_fail(err, "IO_ERROR", "cannot compress \"%s\": %s", converter->name, ZSTD_getErrorName(result));
    charge(self);
    nh_flow_advance(flow, input.pos, output.pos);
    flow->is_done = flow->is_last && result == 0;
    return NH_OK;
}

const nh_conversion nh_to_zstd = {sizeof(zstd_state), start_writing, write_step, stop};
