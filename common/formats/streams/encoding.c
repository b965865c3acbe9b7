/* encoding.c: text between UTF-8 and a named encoding, through iconv. */
#include "formats/line_count.h"
#include "formats/streams/converter.h"
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

typedef struct {
    nh_converter converter;
    iconv_t handle;
    nh_line_count lines;
} recoder;

/* To iconv, an empty name is the locale's encoding, and a suffix such as //IGNORE lets characters be lost. */
static nh_status open_iconv(const char *encoding, bool reading, iconv_t *out, nh_error *err) {
    errno = EINVAL;
    if (*encoding && !strchr(encoding, '/')) {
        iconv_t handle = reading ? iconv_open("UTF-8", encoding) : iconv_open(encoding, "UTF-8");
        if ((intptr_t)handle != -1) {
            *out = handle;
            return NH_OK;
        }
    }
    if (errno != EINVAL)
        return nh_fail_errno(err, errno, "cannot convert the encoding \"%s\"", encoding);
    return nh_fail(err, "INVALID_OPTION",
                   "the encoding \"%s\" is not known; give one that `iconv -l` lists, such as windows-1252, "
                   "ISO-8859-1 or UTF-16",
                   encoding);
}

nh_status nh_check_encoding(const char *encoding, nh_error *err) {
    iconv_t handle;
    NH_TRY(open_iconv(encoding, true, &handle, err));
    iconv_close(handle);
    return NH_OK;
}

static void stop(nh_converter *converter) {
    recoder *self = (recoder *)converter;
    if (self->handle)
        iconv_close(self->handle);
}

/* False at bytes that cannot be converted. With no input left, it gives what the encoding has held back. */
static bool convert(recoder *self, nh_flow *flow) {
    bool ends = flow->input_size == 0;
    size_t result =
        iconv(self->handle, ends ? NULL : (char **)&flow->input, &flow->input_size, &flow->output, &flow->room);
    flow->is_done = ends;
    return result != (size_t)-1 || errno == E2BIG || (errno == EINVAL && !flow->is_last);
}

static nh_status start_reading(nh_converter *converter, nh_error *err) {
    return open_iconv(converter->encoding, true, &((recoder *)converter)->handle, err);
}

static nh_status read_step(nh_converter *converter, nh_flow *flow, nh_error *err) {
    recoder *self = (recoder *)converter;
    const char *text = flow->output;
    bool is_valid = convert(self, flow);
    nh_line_count_add(&self->lines, (nh_slice){text, (size_t)(flow->output - text)});
    if (is_valid)
        return NH_OK;
    return nh_fail(err, "MALFORMED_TEXT",
                   "\"%s\", line %" PRIu64
                   ": the byte 0x%02x starts no character of %s; is the option \"encoding\" right?",
                   converter->name, self->lines.breaks + 1, (uint8_t)*flow->input, converter->encoding);
}

const nh_conversion nh_from_encoding = {sizeof(recoder), start_reading, read_step, stop};

static nh_status start_writing(nh_converter *converter, nh_error *err) {
    return open_iconv(converter->encoding, false, &((recoder *)converter)->handle, err);
}

static nh_status write_step(nh_converter *converter, nh_flow *flow, nh_error *err) {
    if (convert((recoder *)converter, flow))
        return NH_OK;
    size_t size = 1;
    while (size < flow->input_size && (flow->input[size] & 0xc0) == 0x80)
        size++;
    return nh_fail(err, "MALFORMED_CHARACTER_CODING", "cannot write \"%s\": the encoding %s has no \"%.*s\"",
                   converter->name, converter->encoding, (int)size, flow->input);
}

const nh_conversion nh_to_encoding = {sizeof(recoder), start_writing, write_step, stop};
