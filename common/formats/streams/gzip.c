/* gzip.c: RFC 1952 files of any number of members, through ISA-L. */
#include "base/loader.h"
#include "formats/streams/converter.h"
#include <isa-l/igzip_lib.h>
#include <pthread.h>

static struct {
    __typeof__(isal_inflate_init) *inflate_init;
    __typeof__(isal_read_gzip_header) *read_header;
    __typeof__(isal_inflate) *inflate;
    __typeof__(isal_deflate_init) *deflate_init;
    __typeof__(isal_deflate) *deflate;
} isal;
static nh_error load_failure;

static void load_once(void) {
    static const nh_wanted_function functions[] = {{"isal_inflate_init", (void *)&isal.inflate_init},
                                                   {"isal_read_gzip_header", (void *)&isal.read_header},
                                                   {"isal_inflate", (void *)&isal.inflate},
                                                   {"isal_deflate_init", (void *)&isal.deflate_init},
                                                   {"isal_deflate", (void *)&isal.deflate}};
    const char *reason = nh_load_functions("libisal.so.2", functions, NH_COUNT_OF(functions));
    if (reason)
        nh_error_set(&load_failure, "CANNOT_LOAD_LIBRARY", "gzip needs ISA-L (Debian's libisal2): %s", reason);
}

static nh_status load_isal(nh_converter *converter NH_UNUSED, nh_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return load_failure.condition[0] ? nh_fail(err, load_failure.condition, "%s", load_failure.message) : NH_OK;
}

typedef struct {
    nh_converter converter;
    enum { BETWEEN_MEMBERS, IN_HEADER, IN_DATA } place;
    bool has_begun;
    struct isal_gzip_header header; /* isal_inflate would forget a header that is split between two pieces of input. */
    struct inflate_state state;
} inflater;

static nh_status begin_member(inflater *self, const nh_flow *flow, nh_error *err) {
    if (memcmp(flow->input, "\x1f\x8b", nh_min(flow->input_size, 2)) != 0)
        return nh_fail_foreign_bytes(&self->converter, "gzip", !self->has_begun, err);
    isal.inflate_init(&self->state);
    self->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    self->header = (struct isal_gzip_header){0};
    self->place = IN_HEADER;
    self->has_begun = true;
    return NH_OK;
}

static nh_status inflate_step(nh_converter *converter, nh_flow *flow, nh_error *err) {
    inflater *self = (inflater *)converter;
    struct inflate_state *state = &self->state;
    if (self->place == BETWEEN_MEMBERS) {
        flow->is_done = flow->input_size == 0;
        return flow->is_done ? NH_OK : begin_member(self, flow, err);
    }
    state->next_in = (uint8_t *)flow->input;
    state->avail_in = (uint32_t)flow->input_size;
    state->next_out = (uint8_t *)flow->output;
    state->avail_out = (uint32_t)flow->room;
    int result = self->place == IN_HEADER ? isal.read_header(state, &self->header) : isal.inflate(state);
    size_t taken = flow->input_size - state->avail_in, given = flow->room - state->avail_out;
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT)
        return nh_fail(err, "CORRUPT_FILE", "\"%s\" is corrupt: its gzip data %s", converter->name,
                       result == ISAL_INCORRECT_CHECKSUM ? "does not match its checksum" : "is not valid");
    nh_flow_advance(flow, taken, given);
    if (self->place == IN_HEADER && result == ISAL_DECOMP_OK)
        self->place = IN_DATA;
    else if (state->block_state == ISAL_BLOCK_FINISH)
        self->place = BETWEEN_MEMBERS;
    else if (taken == 0 && given == 0)
        return nh_fail_cut_short(converter, "gzip", err);
    return NH_OK;
}

const nh_conversion nh_from_gzip = {sizeof(inflater), load_isal, inflate_step, NULL};

typedef struct {
    nh_converter converter;
    struct isal_zstream stream;
    _Alignas(16) uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
} deflater;

static nh_status start_deflating(nh_converter *converter, nh_error *err) {
    deflater *self = (deflater *)converter;
    NH_TRY(load_isal(converter, err));
    isal.deflate_init(&self->stream);
    self->stream.gzip_flag = IGZIP_GZIP;
    self->stream.level = 2;
    self->stream.level_buf = self->tables;
    self->stream.level_buf_size = sizeof self->tables;
    return NH_OK;
}

static nh_status deflate_step(nh_converter *converter, nh_flow *flow, nh_error *err) {
    struct isal_zstream *stream = &((deflater *)converter)->stream;
    stream->next_in = (uint8_t *)flow->input;
    stream->avail_in = (uint32_t)flow->input_size;
    stream->end_of_stream = flow->is_last;
    stream->next_out = (uint8_t *)flow->output;
    stream->avail_out = (uint32_t)flow->room;
    int result = isal.deflate(stream);
    if (result != COMP_OK)
        return nh_fail(err, "IO_ERROR", "cannot compress \"%s\": ISA-L's error %d", converter->name, result);
    nh_flow_advance(flow, flow->input_size - stream->avail_in, flow->room - stream->avail_out);
    flow->is_done = stream->internal_state.state == ZSTATE_END;
    return NH_OK;
}

const nh_conversion nh_to_gzip = {sizeof(deflater), start_deflating, deflate_step, NULL};
