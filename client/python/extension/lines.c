/* lines.c: writes an iterator of str as a folder of text, which is staged and committed like a job's output. */
#include "hosted.h"
#include "staging.h"

#include "base/file.h"

enum { BUFFER_BYTES = 256 << 10 };

typedef struct {
    PyObject *lines, *step;
    const char *path;
    nh_arena arena;
    nh_sink *sink;
    nh_bytes buffer;
} output;

static nh_status flush(output *self, nh_error *err) {
    NH_TRY(nh_bytes_check(&self->buffer, err));
    NH_TRY_WITHOUT_GIL(self->sink->write(self->sink, self->buffer.data, self->buffer.size, err));
    self->buffer.size = 0;
    return NH_OK;
}

static nh_status add_line(output *self, PyObject *line, nh_error *err) {
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(line, &size);
    NH_TRY(nh_py_check(text || nh_py_blame(self->step, line), err));
    nh_bytes_append(&self->buffer, text, (size_t)size);
    nh_bytes_append(&self->buffer, "\n", 1);
    return self->buffer.size < BUFFER_BYTES && !self->buffer.failed ? NH_OK : flush(self, err);
}

static nh_status fill_part(output *self, nh_error *err) {
    unsigned turns = 0;
    for (PyObject *line; !nh_py_is_interrupted(&turns) && (line = PyIter_Next(self->lines));) {
        nh_status status = add_line(self, line, err);
        Py_DECREF(line);
        NH_TRY(status);
    }
    NH_TRY(nh_py_check(!PyErr_Occurred(), err));
    NH_TRY(flush(self, err));
    NH_TRY_WITHOUT_GIL(self->sink->finish(self->sink, err));
    return nh_py_check(PyErr_CheckSignals() == 0, err);
}

static nh_status write_output(output *self, nh_error *err) {
    nh_staging *staging;
    NH_TRY(nh_py_open_staging(&self->arena, &self->path, 1, &staging, err));
    const char *part = nh_arena_printf(&self->arena, "%s/lines", nh_staging_folders(staging)[0]);
    NH_TRY(nh_check_allocated(part, err));
    NH_TRY(nh_sink_create_file(part, self->path, &self->sink, err));
    NH_TRY(fill_part(self, err));
    NH_TRY_WITHOUT_GIL(nh_staging_commit(staging, &(nh_written_parts){&part, 1}, err));
    return NH_OK;
}

PyObject *nh_py_write_lines(PyObject *module NH_UNUSED, PyObject *args) {
    output self = {.arena = nh_arena_empty(NULL)};
    if (!PyArg_ParseTuple(args, "OyU", &self.lines, &self.path, &self.step) || !nh_py_is_iterator(self.lines))
        return NULL;
    nh_error err;
    nh_status status = write_output(&self, &err);
    if (self.sink)
        self.sink->close(self.sink);
    nh_bytes_free(&self.buffer);
    nh_arena_free(&self.arena);
    return nh_py_finish(status, &err);
}
