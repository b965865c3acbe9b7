/* paths.c: see paths.h. */
#include "paths.h"
#include "pipelines.h"

#include "formats/listing.h"
#include "formats/streams/pipes.h"
#include "formats/streams/streams.h"
#include "formats/text.h"
#include "formats/urls.h"
#include "session/console.h"

static nh_status give_files(nh_py_turn *turn) {
    const char *path;
    const nh_file *files;
    size_t count;
    NH_TRY(nh_py_text(turn->args, &path, turn->err));
    NH_TRY_WITHOUT_GIL(nh_list_files(turn->scratch, &path, 1, &files, &count, turn->err));
    NH_TRY(nh_py_give(turn, PyTuple_New((Py_ssize_t)count)));
    for (size_t i = 0; i < count; i++) {
        PyObject *file =
            Py_BuildValue("Nkl", PyUnicode_DecodeFSDefault(files[i].path), files[i].size, files[i].modified_ns);
        NH_TRY(nh_py_check(file && PyTuple_SetItem(turn->result, (Py_ssize_t)i, file) == 0, turn->err));
    }
    return NH_OK;
}

static nh_status give_is_pipe(nh_py_turn *turn) {
    const char *path;
    NH_TRY(nh_py_text(turn->args, &path, turn->err));
    NH_TRY(nh_local_path(&path, turn->err));
    return nh_py_give(turn, PyBool_FromLong(nh_is_pipe(path)));
}

static nh_status give_output_folder(nh_py_turn *turn) {
    const char *path;
    NH_TRY(nh_py_text(turn->args, &path, turn->err));
    NH_TRY(nh_local_path(&path, turn->err));
    return nh_names_console(path) ? NH_OK : nh_py_give(turn, PyUnicode_DecodeFSDefault(path));
}

static nh_status read_to_end(nh_source *source, nh_bytes *out, nh_error *err) {
    enum { PIECE_BYTES = 1 << 20 };
    while (out->size < source->size) {
        size_t size = nh_min(PIECE_BYTES, source->size - out->size);
        char *end = nh_bytes_reserve(out, size);
        NH_TRY(nh_check_allocated(end, err));
        NH_TRY(source->read(source, out->size, end, size, err));
        out->size = nh_min(out->size + size, source->size);
    }
    return NH_OK;
}

static nh_status read_whole(nh_arena *arena, const char *path, nh_bytes *out, nh_error *err) {
    nh_dataset dataset = {.format = &nh_format_text};
    nh_source *source;
    NH_TRY(nh_list_files(arena, &path, 1, &dataset.files, &dataset.file_count, err));
    if (dataset.file_count != 1)
        return nh_fail(err, "FILE_CHANGED", "\"%s\" is no longer a file", path);
    NH_TRY(nh_dataset_settle_streams(arena, &dataset, err));
    NH_TRY(nh_dataset_open_file(&dataset, 0, &source, err));
    nh_status status = read_to_end(source, out, err);
    source->close(source);
    return status;
}

static nh_status give_content(nh_py_turn *turn) {
    const char *path;
    nh_bytes content = {0};
    NH_TRY(nh_py_text(turn->args, &path, turn->err));
    PyThreadState *thread = PyEval_SaveThread();
    nh_status status = read_whole(turn->scratch, path, &content, turn->err);
    PyEval_RestoreThread(thread);
    if (status == NH_OK)
        status = nh_py_give(turn, PyBytes_FromStringAndSize(content.data, (Py_ssize_t)content.size));
    nh_bytes_free(&content);
    return status;
}

static PyObject *list_files(PyObject *module NH_UNUSED, PyObject *path) {
    return nh_py_call_without_engine(give_files, path);
}

static PyObject *is_pipe(PyObject *module NH_UNUSED, PyObject *path) {
    return nh_py_call_without_engine(give_is_pipe, path);
}

static PyObject *output_folder(PyObject *module NH_UNUSED, PyObject *path) {
    return nh_py_call_without_engine(give_output_folder, path);
}

static PyObject *read_content(PyObject *module NH_UNUSED, PyObject *path) {
    return nh_py_call_without_engine(give_content, path);
}

PyMethodDef nh_py_path_functions[] = {
    {"list_files", list_files, METH_O, NULL},
    {"is_pipe", is_pipe, METH_O, NULL},
    {"output_folder", output_folder, METH_O, NULL},
    {"read_content", read_content, METH_O, NULL},
    {0},
};
