/* staging.c: see staging.h. */
#include "staging.h"

#include "formats/text.h"

static void close_staging(void *staging) { nh_staging_close(staging); }

nh_status nh_py_open_staging(nh_arena *arena, const char *const *paths, size_t count, nh_options options,
                             nh_staging **out, nh_error *err) {
    nh_plan *writes;
    const nh_plan **roots;
    NH_NEW(arena, writes, count, err);
    NH_NEW(arena, roots, count, err);
    for (size_t i = 0; i < count; i++) {
        writes[i] = (nh_plan){.kind = NH_PLAN_WRITE,
                              .write = {.format = &nh_format_text, .options = options, .mode = NH_WRITE_NEW}};
        NH_TRY(nh_absolute_path(arena, paths[i], &writes[i].write.path, err));
        roots[i] = &writes[i];
    }
    NH_TRY(nh_staging_open(&(nh_job){.roots = roots, .root_count = count}, out, err));
    return nh_arena_defer(arena, close_staging, *out, err);
}

/* From a list of str. */
static nh_status read_paths(nh_arena *arena, PyObject *list, nh_written_parts *out, nh_error *err) {
    const char **paths;
    NH_TRY(nh_py_check(list && PyList_Size(list) >= 0, err));
    size_t count = (size_t)PyList_Size(list);
    NH_NEW(arena, paths, count, err);
    for (size_t i = 0; i < count; i++) {
        PyObject *encoded = NULL;
        PyUnicode_FSConverter(PyList_GetItem(list, (Py_ssize_t)i), (void *)&encoded);
        NH_TRY(nh_py_hold(arena, encoded, err));
        paths[i] = PyBytes_AsString(encoded);
    }
    *out = (nh_written_parts){paths, count};
    return NH_OK;
}

static nh_status stage(nh_arena *arena, PyObject *list, PyObject *fill, nh_error *err) {
    nh_written_parts outputs, *parts;
    nh_staging *staging;
    PyObject *folders, *filled;
    NH_TRY(read_paths(arena, list, &outputs, err));
    NH_TRY(nh_py_open_staging(arena, outputs.paths, outputs.count, (nh_options){0}, &staging, err));
    NH_TRY(nh_py_hold(arena, folders = PyList_New((Py_ssize_t)outputs.count), err));
    for (size_t i = 0; i < outputs.count; i++) {
        PyObject *folder = PyUnicode_DecodeFSDefault(nh_staging_folders(staging)[i]);
        NH_TRY(nh_py_check(folder && PyList_SetItem(folders, (Py_ssize_t)i, folder) == 0, err));
    }
    NH_TRY(nh_py_hold(arena, filled = PyObject_CallFunctionObjArgs(fill, folders, NULL), err));
    NH_NEW(arena, parts, outputs.count, err);
    for (size_t i = 0; i < outputs.count; i++)
        NH_TRY(read_paths(arena, PyList_GetItem(filled, (Py_ssize_t)i), &parts[i], err));
    NH_TRY_WITHOUT_GIL(nh_staging_commit(staging, parts, err));
    return NH_OK;
}

PyObject *nh_py_stage_outputs(PyObject *module NH_UNUSED, PyObject *args) {
    PyObject *paths, *fill;
    if (!PyArg_ParseTuple(args, "OO", &paths, &fill))
        return NULL;
    nh_error err;
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = stage(&arena, paths, fill, &err);
    nh_arena_free(&arena);
    return nh_py_finish(status, &err);
}
