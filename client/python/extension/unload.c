/* unload.c: vectors into Python values, a column at a time. */
#include "values.h"

#include "data/calendar.h"
#include "data/decimal.h"
#include "data/print.h"
#include <math.h>
#include <time.h>

/* `context` is what context_for gave. */
typedef PyObject *fetch(const nh_vector *vector, size_t row, PyObject *context);

static PyObject *fetch_boolean(const nh_vector *vector, size_t row, PyObject *context NH_UNUSED) {
    return PyBool_FromLong(((const uint8_t *)vector->values)[row]);
}

static PyObject *fetch_integer(const nh_vector *vector, size_t row, PyObject *context NH_UNUSED) {
    return PyLong_FromLongLong(nh_int_load(vector->type->layout, vector->values, row));
}

static PyObject *fetch_real(const nh_vector *vector, size_t row, PyObject *context NH_UNUSED) {
    bool is_float = vector->type->kind == NH_FLOAT;
    return PyFloat_FromDouble(is_float ? ((const float *)vector->values)[row] : ((const double *)vector->values)[row]);
}

static PyObject *fetch_decimal(const nh_vector *vector, size_t row, PyObject *class) {
    char text[NH_PRINT_BYTES];
    size_t length =
        nh_print_decimal(nh_decimal_load(vector->type->layout, vector->values, row), vector->type->scale, text);
    return PyObject_CallFunction(class, "s#", text, (Py_ssize_t)length);
}

static PyObject *fetch_string(const nh_vector *vector, size_t row, PyObject *context NH_UNUSED) {
    const nh_string *string = (const nh_string *)vector->values + row;
    return PyUnicode_FromStringAndSize(nh_string_data(string), string->length);
}

static PyObject *fetch_binary(const nh_vector *vector, size_t row, PyObject *context NH_UNUSED) {
    const nh_string *string = (const nh_string *)vector->values + row;
    return PyBytes_FromStringAndSize(nh_string_data(string), string->length);
}

/* A warehouse's infinities are our largest and smallest times, and become Python's. */
static PyObject *fetch_date(const nh_vector *vector, size_t row, PyObject *class) {
    int32_t days = ((const int32_t *)vector->values)[row];
    if (days == INT32_MAX || days == INT32_MIN)
        return PyObject_GetAttrString(class, days > 0 ? "max" : "min");
    nh_civil date = nh_civil_from_days(days);
    return PyObject_CallFunction(class, "iii", date.year, date.month, date.day);
}

static PyObject *fetch_timestamp(const nh_vector *vector, size_t row, PyObject *class) {
    int64_t micros = ((const int64_t *)vector->values)[row];
    if (micros == INT64_MAX || micros == INT64_MIN)
        return PyObject_GetAttrString(class, micros > 0 ? "max" : "min");
    time_t seconds = nh_floor_div(micros, NH_MICROS_PER_SECOND);
    struct tm parts;
    if (!(vector->type->kind == NH_TIMESTAMP ? localtime_r : gmtime_r)(&seconds, &parts))
        return PyErr_SetFromErrno(PyExc_OverflowError);
    return PyObject_CallFunction(class, "iiiiiii", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
                                 parts.tm_min, parts.tm_sec, (int)nh_floor_mod(micros, NH_MICROS_PER_SECOND));
}

static PyObject *fetch_duration(const nh_vector *vector, size_t row, PyObject *class) {
    return PyObject_CallFunction(class, "iiL", 0, 0, (long long)((const int64_t *)vector->values)[row]);
}

static PyObject *fetch_list(const nh_vector *vector, size_t row, PyObject *children) {
    nh_span span = ((const nh_span *)vector->values)[row];
    return PyList_GetSlice(PyTuple_GetItem(children, 0), span.offset, (Py_ssize_t)span.offset + span.length);
}

static PyObject *fetch_map(const nh_vector *vector, size_t row, PyObject *children) {
    nh_span span = ((const nh_span *)vector->values)[row];
    PyObject *keys = PyTuple_GetItem(children, 0), *values = PyTuple_GetItem(children, 1), *map = PyDict_New();
    for (Py_ssize_t i = span.offset; map && i < (Py_ssize_t)span.offset + span.length; i++)
        if (PyDict_SetItem(map, PyList_GetItem(keys, i), PyList_GetItem(values, i)) != 0)
            Py_CLEAR(map);
    return map;
}

static PyObject *fetch_struct(const nh_vector *vector NH_UNUSED, size_t row, PyObject *rows) {
    return Py_NewRef(PyList_GetItem(rows, (Py_ssize_t)row));
}

static PyObject *fetch_nothing(const nh_vector *vector, size_t row NH_UNUSED, PyObject *context NH_UNUSED) {
    nh_error err;
    nh_error_set(&err, "NOT_IMPLEMENTED", "values of type %s cannot be brought into Python; cast them to string first",
                 nh_type_label(vector->type).text);
    return nh_py_raise(&err);
}

static PyObject *values_of(const nh_vector *vector);
static PyObject *records_of(const nh_type *schema, const nh_batch *batch);

/* A tuple of the values of each vector. */
static PyObject *values_of_each(const nh_vector *vectors, size_t count) {
    PyObject *lists = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; lists && i < count; i++) {
        PyObject *values = values_of(&vectors[i]);
        if (!values || PyTuple_SetItem(lists, (Py_ssize_t)i, values) != 0)
            Py_CLEAR(lists);
    }
    return lists;
}

static PyObject *context_for(const nh_vector *vector) {
    const nh_type *type = vector->type;
    switch (type->kind) {
    case NH_DECIMAL: return Py_XNewRef(nh_py_class_of(NH_PY_DECIMAL));
    case NH_DATE: return Py_XNewRef(nh_py_class_of(NH_PY_DATE));
    case NH_TIMESTAMP:
    case NH_TIMESTAMP_NTZ: return Py_XNewRef(nh_py_class_of(NH_PY_DATETIME));
    case NH_DAY_TIME: return Py_XNewRef(nh_py_class_of(NH_PY_TIMEDELTA));
    case NH_STRUCT: return records_of(type, &(nh_batch){vector->count, type->field_count, vector->children});
    default: return values_of_each(vector->children, type->field_count);
    }
}

static PyObject *values_of(const nh_vector *vector) {
    static fetch *const fetches[NH_KIND_COUNT] = {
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
        [NH_LIST] = fetch_list,
        [NH_MAP] = fetch_map,
        [NH_STRUCT] = fetch_struct,
        [NH_DAY_TIME] = fetch_duration,
    };
    fetch *fetch_value = fetches[vector->type->kind] ? fetches[vector->type->kind] : fetch_nothing;
    PyObject *context = context_for(vector);
    PyObject *values = context ? PyList_New((Py_ssize_t)vector->count) : NULL;
    for (size_t row = 0; values && row < vector->count; row++) {
        PyObject *value = nh_valid(vector->validity, row) ? fetch_value(vector, row, context) : Py_NewRef(Py_None);
        if (!value || PyList_SetItem(values, (Py_ssize_t)row, value) != 0)
            Py_CLEAR(values);
    }
    Py_XDECREF(context);
    return values;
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

static PyObject *make_row(PyObject *class, PyObject *columns, Py_ssize_t row) {
    Py_ssize_t width = PyTuple_Size(columns);
    PyObject *record = PyType_GenericAlloc((PyTypeObject *)class, width);
    for (Py_ssize_t i = 0; record && i < width; i++)
        if (PyTuple_SetItem(record, i, Py_NewRef(PyList_GetItem(PyTuple_GetItem(columns, i), row))) != 0)
            Py_CLEAR(record);
    return record;
}

static PyObject *records_of(const nh_type *schema, const nh_batch *batch) {
    PyObject *class = row_class(schema);
    PyObject *columns = class ? values_of_each(batch->columns, batch->column_count) : NULL;
    PyObject *rows = columns ? PyList_New((Py_ssize_t)batch->row_count) : NULL;
    for (Py_ssize_t row = 0; rows && (size_t)row < batch->row_count; row++) {
        PyObject *record = make_row(class, columns, row);
        if (!record || PyList_SetItem(rows, row, record) != 0)
            Py_CLEAR(rows);
    }
    Py_XDECREF(columns);
    Py_XDECREF(class);
    return rows;
}

static const nh_vector *column_of(const nh_chunk_list *chunks, size_t chunk, size_t column) {
    return &nh_chunk_batch(chunks->items[chunk])->columns[column];
}

/* Takes over both references, and gives NULL if `more` is or if the user interrupts. */
static PyObject *joined(PyObject *list, PyObject *more) {
    if (!more || PyErr_CheckSignals() != 0 || PyList_SetSlice(list, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, more) != 0)
        Py_CLEAR(list);
    Py_XDECREF(more);
    return list;
}

PyObject *nh_py_all_records(const nh_type *schema, const nh_chunk_list *chunks) {
    /* Rows form no cycles, and the collector's passes over them would take longer than making them. */
    bool was_collecting = PyGC_Disable();
    PyObject *all = PyList_New(0);
    for (size_t i = 0; all && i < chunks->count; i++)
        all = joined(all, records_of(schema, nh_chunk_batch(chunks->items[i])));
    if (was_collecting)
        PyGC_Enable();
    return all;
}

static PyObject *object_column(const nh_chunk_list *chunks, size_t column) {
    PyObject *all = PyList_New(0);
    for (size_t i = 0; all && i < chunks->count; i++)
        all = joined(all, values_of(column_of(chunks, i, column)));
    return Py_BuildValue("ON", Py_None, all);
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
    if (micros == INT64_MAX || micros == INT64_MIN)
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
        return object_column(chunks, column);
    bool widens = has_nulls && nh_type_is_integer(type);
    const nh_type *stored = widens ? nh_type_of(NH_DOUBLE) : type;
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * stored->width));
    for (size_t i = 0, done = 0; bytes && i < chunks->count; done += column_of(chunks, i++, column)->count)
        copy_for_numpy(column_of(chunks, i, column), widens, zone, PyByteArray_AsString(bytes) + done * stored->width);
    return Py_BuildValue("sN", numpy_names[stored->kind], bytes);
}
