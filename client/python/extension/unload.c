/* unload.c: vectors into Python values. How each type is fetched is settled once, in a tree of unloaders. */
#include "values.h"

#include "data/calendar.h"
#include "data/decimal.h"
#include "data/print.h"
#include <math.h>
#include <stdio.h>
#include <time.h>

static PyObject *fetch_boolean(const nh_py_unloader *self NH_UNUSED, const nh_vector *vector, size_t row) {
    return PyBool_FromLong(((const uint8_t *)vector->values)[row]);
}

static PyObject *fetch_integer(const nh_py_unloader *self NH_UNUSED, const nh_vector *vector, size_t row) {
    return PyLong_FromLongLong(nh_int_load(vector->type->layout, vector->values, row));
}

static PyObject *fetch_real(const nh_py_unloader *self NH_UNUSED, const nh_vector *vector, size_t row) {
    bool is_float = vector->type->kind == NH_FLOAT;
    return PyFloat_FromDouble(is_float ? ((const float *)vector->values)[row] : ((const double *)vector->values)[row]);
}

static PyObject *fetch_decimal(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    char text[NH_PRINT_BYTES];
    size_t length =
        nh_print_decimal(nh_decimal_load(vector->type->layout, vector->values, row), vector->type->scale, text);
    return PyObject_CallFunction(self->maker, "s#", text, (Py_ssize_t)length);
}

static PyObject *fetch_string(const nh_py_unloader *self NH_UNUSED, const nh_vector *vector, size_t row) {
    const nh_string *string = (const nh_string *)vector->values + row;
    return PyUnicode_FromStringAndSize(nh_string_data(string), string->length);
}

static PyObject *fetch_binary(const nh_py_unloader *self NH_UNUSED, const nh_vector *vector, size_t row) {
    const nh_string *string = (const nh_string *)vector->values + row;
    return PyBytes_FromStringAndSize(nh_string_data(string), string->length);
}

/* A warehouse's infinities are our largest and smallest times, and become Python's. */
static PyObject *fetch_date(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    int32_t days = ((const int32_t *)vector->values)[row];
    if (nh_is_infinite_date(days))
        return PyObject_GetAttrString(self->maker, days > 0 ? "max" : "min");
    nh_civil date = nh_civil_from_days(days);
    return PyObject_CallFunction(self->maker, "iii", date.year, date.month, date.day);
}

static PyObject *fetch_timestamp(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    int64_t micros = ((const int64_t *)vector->values)[row];
    if (nh_is_infinite_time(micros))
        return PyObject_GetAttrString(self->maker, micros > 0 ? "max" : "min");
    time_t seconds = nh_floor_div(micros, NH_MICROS_PER_SECOND);
    struct tm parts;
    if (!(vector->type->kind == NH_TIMESTAMP ? localtime_r : gmtime_r)(&seconds, &parts))
        return PyErr_SetFromErrno(PyExc_OverflowError);
    return PyObject_CallFunction(self->maker, "iiiiiii", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                                 parts.tm_hour, parts.tm_min, parts.tm_sec,
                                 (int)nh_floor_mod(micros, NH_MICROS_PER_SECOND));
}

static PyObject *fetch_duration(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    return PyObject_CallFunction(self->maker, "iiL", 0, 0, (long long)((const int64_t *)vector->values)[row]);
}

static PyObject *fetch_pickle(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    PyObject *bytes = fetch_binary(self, vector, row);
    PyObject *value = bytes ? PyObject_CallFunctionObjArgs(self->maker, bytes, NULL) : NULL;
    Py_XDECREF(bytes);
    return value;
}

static PyObject *fetch_list(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    nh_span span = ((const nh_span *)vector->values)[row];
    PyObject *list = PyList_New(span.length);
    for (size_t i = 0; list && i < span.length; i++) {
        PyObject *element = nh_py_unload(self->fields, vector->children, span.offset + i);
        if (!element || PyList_SetItem(list, (Py_ssize_t)i, element) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *fetch_map(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    nh_span span = ((const nh_span *)vector->values)[row];
    PyObject *map = PyDict_New();
    for (size_t i = span.offset; map && i < (size_t)span.offset + span.length; i++) {
        PyObject *key = nh_py_unload(&self->fields[0], &vector->children[0], i);
        PyObject *value = key ? nh_py_unload(&self->fields[1], &vector->children[1], i) : NULL;
        if (!value || PyDict_SetItem(map, key, value) != 0)
            Py_CLEAR(map);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return map;
}

/* A Row if there is a class for it, and otherwise a tuple. */
static PyObject *fetch_struct(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    Py_ssize_t width = (Py_ssize_t)vector->type->field_count;
    PyObject *record = self->maker ? PyType_GenericAlloc((PyTypeObject *)self->maker, width) : PyTuple_New(width);
    bool is_acyclic = !self->maker && width > 0;
    for (Py_ssize_t i = 0; record && i < width; i++) {
        PyObject *field = nh_py_unload(&self->fields[i], &vector->children[i], row);
        nh_kind kind = vector->children[i].type->kind;
        is_acyclic &= kind < NH_OBJECT || (field && kind == NH_STRUCT && !PyObject_GC_IsTracked(field));
        if (!field || PyTuple_SetItem(record, i, field) != 0)
            Py_CLEAR(record);
    }
    /* The collector would find this out by itself, but for nested tuples only after many passes. */
    if (record && is_acyclic)
        PyObject_GC_UnTrack(record);
    return record;
}

static PyObject *fetch_first_field(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    return nh_py_unload(self->fields, vector->children, row);
}

static PyObject *fetch_varying_tuple(const nh_py_unloader *self, const nh_vector *vector, size_t row) {
    PyObject *list = fetch_first_field(self, vector, row);
    if (!list || list == Py_None)
        return list;
    PyObject *tuple = PyList_AsTuple(list);
    Py_DECREF(list);
    return tuple;
}

static PyObject *fetch_nothing(const nh_py_unloader *self NH_UNUSED, const nh_vector *vector, size_t row NH_UNUSED) {
    nh_error err;
    nh_error_set(&err, "NOT_IMPLEMENTED", "values of type %s cannot be brought into Python; cast them to string first",
                 nh_type_label(vector->type).text);
    return nh_py_raise(&err);
}

/* The subclass of Row that has these field names. */
static PyObject *row_class(const nh_type *schema) {
    PyObject *base = nh_py_class_of(NH_PY_ROW);
    PyObject *names = base ? PyTuple_New((Py_ssize_t)schema->field_count) : NULL;
    for (size_t i = 0; names && i < schema->field_count; i++) {
        PyObject *name = PyUnicode_FromString(schema->fields[i].name);
        if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name) != 0)
            Py_CLEAR(names);
    }
    return names ? PyObject_CallMethod(base, "_with_fields", "(N)", names) : NULL;
}

static bool has_numbered_fields(const nh_type *type) {
    for (size_t i = 0; i < type->field_count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        if (strcmp(type->fields[i].name, number) != 0)
            return false;
    }
    return true;
}

static bool is_varying_tuple(const nh_type *type) {
    return type->field_count == 1 && strcmp(type->fields[0].name, "*") == 0 && type->fields[0].type->kind == NH_LIST;
}

static nh_status use_maker(nh_py_class which, nh_py_unloader *out, nh_error *err) {
    out->maker = nh_py_class_of(which);
    return nh_py_check(out->maker, err);
}

static nh_status use_row_class(nh_arena *arena, const nh_type *type, nh_py_unloader *out, nh_error *err) {
    return nh_py_hold(arena, out->maker = row_class(type), err);
}

static nh_status plan_value(nh_arena *arena, const nh_type *type, bool has_tuples, nh_py_unloader *out, nh_error *err);

static nh_status plan_fields(nh_arena *arena, const nh_type *type, bool has_tuples, nh_py_unloader *out,
                             nh_error *err) {
    NH_TAKE(arena, out->fields, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(plan_value(arena, type->fields[i].type, has_tuples, &out->fields[i], err));
    return NH_OK;
}

static nh_status plan_value(nh_arena *arena, const nh_type *type, bool has_tuples, nh_py_unloader *out, nh_error *err) {
    static nh_py_fetch *const fetches[NH_KIND_COUNT] = {
        [NH_BOOLEAN] = fetch_boolean,
        [NH_INT8] = fetch_integer,
        [NH_INT16] = fetch_integer,
        [NH_INT32] = fetch_integer,
        [NH_INT64] = fetch_integer,
        [NH_FLOAT] = fetch_real,
        [NH_DOUBLE] = fetch_real,
        [NH_DECIMAL] = fetch_decimal,
        [NH_STRING] = fetch_string,
        [NH_BINARY] = fetch_binary,
        [NH_DATE] = fetch_date,
        [NH_TIMESTAMP] = fetch_timestamp,
        [NH_TIMESTAMP_NTZ] = fetch_timestamp,
        [NH_OBJECT] = fetch_pickle,
        [NH_LIST] = fetch_list,
        [NH_MAP] = fetch_map,
        [NH_STRUCT] = fetch_struct,
        [NH_DAY_TIME] = fetch_duration,
    };
    *out = (nh_py_unloader){.fetch = fetches[type->kind] ? fetches[type->kind] : fetch_nothing};
    NH_TRY(plan_fields(arena, type, has_tuples, out, err));
    switch (type->kind) {
    case NH_DECIMAL: return use_maker(NH_PY_DECIMAL, out, err);
    case NH_DATE: return use_maker(NH_PY_DATE, out, err);
    case NH_TIMESTAMP:
    case NH_TIMESTAMP_NTZ: return use_maker(NH_PY_DATETIME, out, err);
    case NH_DAY_TIME: return use_maker(NH_PY_TIMEDELTA, out, err);
    case NH_OBJECT: return use_maker(NH_PY_UNPICKLE, out, err);
    case NH_STRUCT:
        if (has_tuples && is_varying_tuple(type))
            out->fetch = fetch_varying_tuple;
        else if (!has_tuples || !has_numbered_fields(type))
            return use_row_class(arena, type, out, err);
        return NH_OK;
    default: return NH_OK;
    }
}

nh_status nh_py_plan_unload(nh_arena *arena, const nh_type *schema, nh_py_layout layout, nh_py_unloader *out,
                            nh_error *err) {
    if (layout == NH_PY_AS_VALUE && schema->field_count == 0)
        return nh_fail(err, "INTERNAL_ERROR", "rows without columns have no first value");
    *out = (nh_py_unloader){.fetch = layout == NH_PY_AS_VALUE ? fetch_first_field : fetch_struct};
    NH_TRY(plan_fields(arena, schema, layout != NH_PY_AS_COLLECTED, out, err));
    return layout == NH_PY_AS_ROW || layout == NH_PY_AS_COLLECTED ? use_row_class(arena, schema, out, err) : NH_OK;
}

static nh_status append_values(PyObject *list, const nh_py_unloader *unloader, const nh_vector *vector, nh_error *err) {
    for (size_t row = 0; row < vector->count; row++)
        NH_TRY(nh_py_check(nh_py_append(list, nh_py_unload(unloader, vector, row)), err));
    return nh_py_check(PyErr_CheckSignals() == 0, err);
}

static const nh_vector *column_of(const nh_chunk_list *chunks, size_t chunk, size_t column) {
    return &nh_chunk_batch(chunks->items[chunk])->columns[column];
}

static nh_status append_records(nh_arena *arena, PyObject *list, const nh_type *schema, const nh_chunk_list *chunks,
                                nh_error *err) {
    nh_py_unloader unloader;
    NH_TRY(nh_py_plan_unload(arena, schema, NH_PY_AS_COLLECTED, &unloader, err));
    for (size_t i = 0; i < chunks->count; i++) {
        nh_vector records = nh_py_records(schema, chunks->items[i]);
        NH_TRY(append_values(list, &unloader, &records, err));
    }
    return NH_OK;
}

static nh_status append_column(nh_arena *arena, PyObject *list, const nh_type *type, const nh_chunk_list *chunks,
                               size_t column, nh_error *err) {
    nh_py_unloader unloader;
    NH_TRY(plan_value(arena, type, false, &unloader, err));
    for (size_t i = 0; i < chunks->count; i++)
        NH_TRY(append_values(list, &unloader, column_of(chunks, i, column), err));
    return NH_OK;
}

PyObject *nh_py_all_records(const nh_type *schema, const nh_chunk_list *chunks) {
    nh_error err;
    nh_arena arena = nh_arena_empty(NULL);
    PyObject *all = PyList_New(0);
    /* Rows form no cycles, and the collector's passes over them would take longer than making them. */
    bool was_collecting = PyGC_Disable();
    if (all && append_records(&arena, all, schema, chunks, &err) != NH_OK)
        Py_CLEAR(all);
    if (was_collecting)
        PyGC_Enable();
    nh_arena_free(&arena);
    return all ? all : nh_py_raise(&err);
}

static PyObject *object_column(const nh_chunk_list *chunks, size_t column, const nh_type *type) {
    nh_error err;
    nh_arena arena = nh_arena_empty(NULL);
    PyObject *all = PyList_New(0);
    if (all && append_column(&arena, all, type, chunks, column, &err) != NH_OK)
        Py_CLEAR(all);
    nh_arena_free(&arena);
    return all ? Py_BuildValue("ON", Py_None, all) : nh_py_raise(&err);
}

static void integers_to_doubles(const nh_vector *vector, double *target) {
    for (size_t row = 0; row < vector->count; row++)
        target[row] = (double)nh_int_load(vector->type->layout, vector->values, row);
}

/* NumPy has no nulls: NaN and NaT stand for them. */
static void mark_missing(const nh_vector *vector, void *target) {
    for (size_t row = 0; vector->validity && row < vector->count; row++) {
        if (nh_bit(vector->validity, row))
            continue;
        if (vector->type->kind == NH_FLOAT)
            ((float *)target)[row] = NAN;
        else if (nh_type_is_numeric(vector->type))
            ((double *)target)[row] = NAN;
        else if (vector->type->kind != NH_BOOLEAN)
            ((int64_t *)target)[row] = INT64_MIN;
    }
}

/* The infinities become the last and first microsecond that pandas' nanoseconds can hold. */
static int64_t time_for_numpy(int64_t micros, const nh_zone *zone) {
    if (nh_is_infinite_time(micros))
        return micros / 1000;
    return zone ? nh_zone_to_local(zone, micros) : micros;
}

static void copy_for_numpy(const nh_vector *vector, bool widens, const nh_zone *zone, void *target) {
    if (widens)
        integers_to_doubles(vector, target);
    else
        nh_copy(target, vector->values, vector->count * vector->type->width);
    for (size_t row = 0; nh_type_is_datetime(vector->type) && row < vector->count; row++)
        if (nh_valid(vector->validity, row))
            ((int64_t *)target)[row] =
                time_for_numpy(((int64_t *)target)[row], vector->type->kind == NH_TIMESTAMP ? zone : NULL);
    mark_missing(vector, target);
}

PyObject *nh_py_pandas_column(const nh_chunk_list *chunks, size_t column, const nh_type *type, const nh_zone *zone) {
    static const char *const numpy_names[NH_KIND_COUNT] = {
        [NH_BOOLEAN] = "bool",
        [NH_INT8] = "int8",
        [NH_INT16] = "int16",
        [NH_INT32] = "int32",
        [NH_INT64] = "int64",
        [NH_FLOAT] = "float32",
        [NH_DOUBLE] = "float64",
        [NH_TIMESTAMP] = "datetime64[us]",
        [NH_TIMESTAMP_NTZ] = "datetime64[us]",
        [NH_DAY_TIME] = "timedelta64[us]",
    };
    size_t count = 0;
    bool has_nulls = false;
    for (size_t i = 0; i < chunks->count; i++) {
        count += column_of(chunks, i, column)->count;
        has_nulls |= nh_vector_has_nulls(column_of(chunks, i, column));
    }
    if (!numpy_names[type->kind] || (has_nulls && type->kind == NH_BOOLEAN))
        return object_column(chunks, column, type);
    bool widens = has_nulls && nh_type_is_integer(type);
    const nh_type *stored = widens ? nh_type_of(NH_DOUBLE) : type;
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * stored->width));
    for (size_t i = 0, done = 0; bytes && i < chunks->count; done += column_of(chunks, i++, column)->count)
        copy_for_numpy(column_of(chunks, i, column), widens, zone, PyByteArray_AsString(bytes) + done * stored->width);
    return Py_BuildValue("sN", numpy_names[stored->kind], bytes);
}
