/* load.c: Python values into vectors, a column at a time. Each column is first gathered into a list of our own, so
 * Python code that a conversion calls cannot take a value away from under us. */
#include "values.h"

#include "data/calendar.h"
#include "data/decimal.h"
#include "data/parse.h"
#include <math.h>
#include <time.h>

enum { CHUNK_ROWS = 8 * NH_BATCH_ROWS, ORDINAL_OF_1970 = 719163 };

/* The column that is being filled. */
typedef struct {
    nh_arena *arena;
    nh_error *err;
    bool lenient;
    const char *name;
    nh_vector *vector;
} target;

typedef nh_status store(const target *to, size_t row, PyObject *value);

static nh_status refuse_class(const target *to, PyObject *value) {
    return nh_fail(to->err, "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME",
                   "\"%s\" is of type %s and cannot hold a Python %s", to->name, nh_type_label(to->vector->type).text,
                   nh_py_class_name(value).text);
}

static nh_status refuse_size(const target *to) {
    return nh_fail(to->err, "VALUE_OUT_OF_BOUNDS", "a value of \"%s\" does not fit the type %s", to->name,
                   nh_type_label(to->vector->type).text);
}

static bool is_int(PyObject *value) { return PyLong_Check(value) && !PyBool_Check(value); }

static nh_status store_nothing(const target *to, size_t row NH_UNUSED, PyObject *value) {
    return refuse_class(to, value);
}

static nh_status store_boolean(const target *to, size_t row, PyObject *value) {
    ((uint8_t *)to->vector->values)[row] = value == Py_True;
    return PyBool_Check(value) ? NH_OK : refuse_class(to, value);
}

static nh_status store_integer(const target *to, size_t row, PyObject *value) {
    int overflow = 0;
    int64_t number;
    if (is_int(value)) {
        number = PyLong_AsLongLongAndOverflow(value, &overflow);
    } else if (to->lenient && PyFloat_Check(value)) {
        double real = PyFloat_AsDouble(value);
        overflow = real != trunc(real) || fabs(real) >= 0x1p63;
        number = overflow ? 0 : (int64_t)real;
    } else {
        return refuse_class(to, value);
    }
    nh_layout layout = to->vector->type->layout;
    nh_int_store(layout, to->vector->values, row, number);
    return overflow || nh_int_load(layout, to->vector->values, row) != number ? refuse_size(to) : NH_OK;
}

static nh_status store_real(const target *to, size_t row, PyObject *value) {
    if (!PyFloat_Check(value) && !(to->lenient && is_int(value)))
        return refuse_class(to, value);
    double real = PyFloat_AsDouble(value);
    if (to->vector->type->kind == NH_FLOAT)
        ((float *)to->vector->values)[row] = (float)real;
    else
        ((double *)to->vector->values)[row] = real;
    return nh_py_check(real != -1 || !PyErr_Occurred(), to->err);
}

/* str(value), which lasts as long as the arena. */
static nh_status print_value(const target *to, PyObject *value, nh_slice *out) {
    if (!PyUnicode_Check(value))
        NH_TRY(nh_py_hold(to->arena, value = PyObject_Str(value), to->err));
    Py_ssize_t size = 0;
    out->data = PyUnicode_AsUTF8AndSize(value, &size);
    out->size = (size_t)size;
    return nh_py_check(out->data, to->err);
}

static nh_status store_decimal(const target *to, size_t row, PyObject *value) {
    if (!nh_py_is(value, NH_PY_DECIMAL) && !(to->lenient && (is_int(value) || PyFloat_Check(value))))
        return refuse_class(to, value);
    const nh_type *type = to->vector->type;
    nh_slice text;
    nh_int128 unscaled;
    NH_TRY(print_value(to, value, &text));
    if (!nh_parse_decimal(text, type->precision, type->scale, &unscaled))
        return nh_fail(to->err, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "%s in \"%s\" does not fit the type %s",
                       text.data, to->name, nh_type_label(type).text);
    nh_decimal_store(type->layout, to->vector->values, row, unscaled);
    return NH_OK;
}

static nh_status store_bytes(const target *to, size_t row, nh_slice bytes) {
    return nh_string_copy(to->arena, bytes.data, bytes.size, (nh_string *)to->vector->values + row, to->err);
}

/* As in PySpark, a string column takes anything. */
static nh_status store_string(const target *to, size_t row, PyObject *value) {
    if (PyBool_Check(value))
        return store_bytes(to, row, nh_slice_of(value == Py_True ? "true" : "false"));
    nh_slice text;
    NH_TRY(print_value(to, value, &text));
    return store_bytes(to, row, text);
}

static nh_status store_binary(const target *to, size_t row, PyObject *value) {
    if (PyBytes_Check(value))
        return store_bytes(to, row, (nh_slice){PyBytes_AsString(value), (size_t)PyBytes_Size(value)});
    if (PyByteArray_Check(value))
        return store_bytes(to, row, (nh_slice){PyByteArray_AsString(value), (size_t)PyByteArray_Size(value)});
    return refuse_class(to, value);
}

/* Takes over the reference. */
static nh_status take_int(PyObject *number, int64_t *out, nh_error *err) {
    *out = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    return nh_py_check(*out != -1 || !PyErr_Occurred(), err);
}

static nh_status read_days(PyObject *date, int64_t *out, nh_error *err) {
    NH_TRY(take_int(PyObject_CallMethod(date, "toordinal", NULL), out, err));
    *out -= ORDINAL_OF_1970;
    return NH_OK;
}

typedef struct {
    const char *attribute;
    int64_t micros;
} time_unit;

static nh_status add_units(PyObject *value, const time_unit *units, nh_int128 *micros, nh_error *err) {
    for (; units->attribute; units++) {
        int64_t count;
        NH_TRY(take_int(PyObject_GetAttrString(value, units->attribute), &count, err));
        *micros += (nh_int128)count * units->micros;
    }
    return NH_OK;
}

static nh_status read_duration(PyObject *timedelta, nh_int128 *micros, nh_error *err) {
    static const time_unit units[] = {
        {"days", NH_MICROS_PER_DAY}, {"seconds", NH_MICROS_PER_SECOND}, {"microseconds", 1}, {0}};
    *micros = 0;
    return add_units(timedelta, units, micros, err);
}

static nh_status store_date(const target *to, size_t row, PyObject *value) {
    if (!nh_py_is(value, NH_PY_DATE))
        return refuse_class(to, value);
    int64_t days;
    NH_TRY(read_days(value, &days, to->err));
    ((int32_t *)to->vector->values)[row] = (int32_t)days;
    return NH_OK;
}

/* How far the process's clock is ahead of UTC when it shows this time. */
static int64_t local_offset(int64_t wall_micros) {
    time_t wall = nh_floor_div(wall_micros, NH_MICROS_PER_SECOND);
    struct tm parts;
    gmtime_r(&wall, &parts);
    parts.tm_isdst = -1;
    return (wall - mktime(&parts)) * NH_MICROS_PER_SECOND;
}

static nh_status read_offset(PyObject *datetime, int64_t wall_micros, nh_int128 *out, nh_error *err) {
    PyObject *offset = PyObject_CallMethod(datetime, "utcoffset", NULL);
    NH_TRY(nh_py_check(offset, err));
    nh_status status = NH_OK;
    if (offset == Py_None)
        *out = local_offset(wall_micros);
    else
        status = read_duration(offset, out, err);
    Py_DECREF(offset);
    return status;
}

static nh_status store_timestamp(const target *to, size_t row, PyObject *value) {
    static const time_unit units[] = {{"hour", 3600 * NH_MICROS_PER_SECOND},
                                      {"minute", 60 * NH_MICROS_PER_SECOND},
                                      {"second", NH_MICROS_PER_SECOND},
                                      {"microsecond", 1},
                                      {0}};
    if (!nh_py_is(value, NH_PY_DATETIME))
        return refuse_class(to, value);
    int64_t days;
    NH_TRY(read_days(value, &days, to->err));
    nh_int128 wall = (nh_int128)days * NH_MICROS_PER_DAY, offset = 0;
    NH_TRY(add_units(value, units, &wall, to->err));
    if (to->vector->type->kind == NH_TIMESTAMP)
        NH_TRY(read_offset(value, (int64_t)wall, &offset, to->err));
    ((int64_t *)to->vector->values)[row] = (int64_t)(wall - offset);
    return NH_OK;
}

static nh_status store_duration(const target *to, size_t row, PyObject *value) {
    if (!nh_py_is(value, NH_PY_TIMEDELTA))
        return refuse_class(to, value);
    nh_int128 micros;
    NH_TRY(read_duration(value, &micros, to->err));
    ((int64_t *)to->vector->values)[row] = (int64_t)micros;
    return micros == (int64_t)micros ? NH_OK : refuse_size(to);
}

/* Only checks: the fields are loaded afterwards, a column each. */
static nh_status store_struct(const target *to, size_t row NH_UNUSED, PyObject *value) {
    if (!PyTuple_Check(value) && !PyList_Check(value))
        return PyDict_Check(value) || PyObject_HasAttrString(value, "__dict__") ? NH_OK : refuse_class(to, value);
    size_t given = (size_t)PySequence_Size(value), wanted = to->vector->type->field_count;
    if (given != wanted)
        return nh_fail(to->err, "FIELD_STRUCT_LENGTH_MISMATCH", "a %s has %zu values, but its schema has %zu fields",
                       to->name, given, wanted);
    return NH_OK;
}

/* Likewise. */
static nh_status store_collection(const target *to, size_t row NH_UNUSED, PyObject *value) {
    bool fits = to->vector->type->kind == NH_MAP ? PyDict_Check(value) : PyList_Check(value) || PyTuple_Check(value);
    return fits ? NH_OK : refuse_class(to, value);
}

static store *store_for(const nh_type *type) {
    static store *const stores[NH_KIND_COUNT] = {
        [NH_BOOLEAN] = store_boolean,
        [NH_INT8] = store_integer,
        [NH_INT16] = store_integer,
        [NH_INT32] = store_integer,
        [NH_INT64] = store_integer,
        [NH_FLOAT] = store_real,
        [NH_DOUBLE] = store_real,
        [NH_DECIMAL] = store_decimal,
        [NH_STRING] = store_string,
        [NH_BINARY] = store_binary,
        [NH_DATE] = store_date,
        [NH_TIMESTAMP] = store_timestamp,
        [NH_TIMESTAMP_NTZ] = store_timestamp,
        [NH_LIST] = store_collection,
        [NH_MAP] = store_collection,
        [NH_STRUCT] = store_struct,
        [NH_DAY_TIME] = store_duration,
    };
    return stores[type->kind] ? stores[type->kind] : store_nothing;
}

static nh_status load(target to, const nh_py_shape *shape, PyObject *values, const uint64_t *present);

static PyObject *field_of(PyObject *record, Py_ssize_t position, PyObject *name) {
    if (record == Py_None)
        return Py_NewRef(record);
    if (PyTuple_Check(record) || PyList_Check(record))
        return Py_XNewRef(PyTuple_Check(record) ? PyTuple_GetItem(record, position) : PyList_GetItem(record, position));
    PyObject *fields = PyDict_Check(record) ? Py_NewRef(record) : PyObject_GenericGetDict(record, NULL);
    if (!fields)
        return NULL;
    PyObject *value = PyDict_GetItem(fields, name);
    value = Py_NewRef(value ? value : Py_None);
    Py_DECREF(fields);
    return value;
}

static nh_status load_fields(target to, const nh_py_shape *shape, PyObject *records) {
    nh_vector *parent = to.vector;
    assert(shape->fields);
    Py_ssize_t count = PyList_Size(records);
    for (size_t i = 0; i < shape->type->field_count; i++) {
        to.name = shape->type->fields[i].name;
        to.vector = &parent->children[i];
        PyObject *name, *values;
        NH_TRY(nh_py_hold(to.arena, name = PyUnicode_FromString(to.name), to.err));
        NH_TRY(nh_py_hold(to.arena, values = PyList_New(count), to.err));
        for (Py_ssize_t row = 0; row < count; row++) {
            PyObject *value = field_of(PyList_GetItem(records, row), (Py_ssize_t)i, name);
            NH_TRY(nh_py_check(value && PyList_SetItem(values, row, value) == 0, to.err));
        }
        NH_TRY(load(to, &shape->fields[i], values, parent->validity));
    }
    return NH_OK;
}

/* Takes over the reference to `more`. */
static nh_status extend(PyObject *list, PyObject *more, nh_error *err) {
    bool extended = more && PyList_SetSlice(list, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, more) == 0;
    Py_XDECREF(more);
    return nh_py_check(extended, err);
}

static nh_status load_elements(target to, const nh_py_shape *shape, PyObject *collections) {
    nh_vector *parent = to.vector;
    assert(shape->fields);
    bool is_map = shape->type->kind == NH_MAP;
    PyObject *parts[2];
    for (size_t i = 0; i < NH_COUNT_OF(parts); i++)
        NH_TRY(nh_py_hold(to.arena, parts[i] = PyList_New(0), to.err));
    for (size_t row = 0, start = 0; row < parent->count; row++) {
        PyObject *collection = PyList_GetItem(collections, (Py_ssize_t)row);
        if (collection == Py_None)
            continue;
        NH_TRY(extend(parts[0], is_map ? PyDict_Keys(collection) : Py_NewRef(collection), to.err));
        if (is_map)
            NH_TRY(extend(parts[1], PyDict_Values(collection), to.err));
        size_t end = (size_t)PyList_Size(parts[0]);
        NH_TRY(nh_check_elements(end, to.err));
        ((nh_span *)parent->values)[row] = (nh_span){(uint32_t)start, (uint32_t)(end - start)};
        start = end;
    }
    for (size_t i = 0; i <= is_map; i++) {
        to.vector = &parent->children[i];
        NH_TRY(load(to, &shape->fields[i], parts[i], NULL));
    }
    return NH_OK;
}

/* `present` is the validity of the enclosing struct, under whose nulls even a required field has no value. */
static nh_status load(target to, const nh_py_shape *shape, PyObject *values, const uint64_t *present) {
    size_t count = (size_t)PyList_Size(values), nulls = 0;
    NH_TRY(nh_vector_nulls(to.arena, shape->type, count, to.vector, to.err));
    NH_TRY(nh_vector_own_validity(to.arena, to.vector, to.err));
    store *store_value = store_for(shape->type);
    for (size_t row = 0; row < count; row++) {
        PyObject *value = PyList_GetItem(values, (Py_ssize_t)row);
        if (value != Py_None) {
            nh_bit_set(to.vector->validity, row);
            NH_TRY(store_value(&to, row, value));
        } else if (shape->nullable || !nh_valid(present, row)) {
            nulls++;
        } else {
            return nh_fail(to.err, "FIELD_NOT_NULLABLE_WITH_NAME", "a None is not allowed in \"%s\"", to.name);
        }
    }
    if (nulls == 0 && shape->type->kind != NH_NULL)
        to.vector->validity = NULL;
    if (!nh_type_is_nested(shape->type))
        return NH_OK;
    return (shape->type->kind == NH_STRUCT ? load_fields : load_elements)(to, shape, values);
}

static nh_status load_chunk(target to, const nh_py_shape *schema, bool is_column, PyObject *rows, nh_chunk_list *out) {
    NH_TRY(nh_py_hold(to.arena, rows, to.err));
    NH_TRY(nh_py_check(PyErr_CheckSignals() == 0, to.err));
    NH_TRY(load(to, schema, rows, NULL));
    nh_batch batch = {to.vector->count, is_column ? 1 : schema->type->field_count,
                      is_column ? to.vector : to.vector->children};
    return nh_chunk_list_add_copy(out, &batch, to.err);
}

static nh_status load_chunks(PyObject *rows, const nh_py_shape *schema, bool is_column, bool lenient,
                             nh_chunk_list *out, nh_error *err) {
    for (Py_ssize_t first = 0; first < PyList_Size(rows); first += CHUNK_ROWS) {
        nh_arena arena = nh_arena_empty(NULL);
        nh_vector records;
        nh_status status = load_chunk((target){&arena, err, lenient, "row", &records}, schema, is_column,
                                      PyList_GetSlice(rows, first, first + CHUNK_ROWS), out);
        nh_arena_free(&arena);
        NH_TRY(status);
    }
    return NH_OK;
}

nh_status nh_py_load_rows(PyObject *rows, const nh_py_shape *schema, bool lenient, nh_chunk_list *out, nh_error *err) {
    return load_chunks(rows, schema, false, lenient, out, err);
}

nh_status nh_py_load_column(PyObject *values, const nh_py_shape *shape, nh_chunk_list *out, nh_error *err) {
    return load_chunks(values, shape, true, false, out, err);
}

/* The narrowest type that holds a Decimal as it is written. */
static nh_status decimal_type(const target *to, PyObject *value, const nh_type **out) {
    PyObject *text;
    const char *digits;
    NH_TRY(nh_py_hold(to->arena, text = PyObject_CallMethod(value, "__format__", "s", "f"), to->err));
    NH_TRY(nh_py_text(text, &digits, to->err));
    digits += strspn(digits, "-0");
    size_t whole = strcspn(digits, "."), scale = digits[whole] ? strlen(digits + whole + 1) : 0;
    if (whole + scale > NH_MAX_PRECISION)
        return nh_fail(to->err, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                       "a decimal of %zu digits is over the limit of %d", whole + scale, NH_MAX_PRECISION);
    *out = nh_type_decimal((int)nh_max(whole + scale, 1), (int)scale);
    return NH_OK;
}

nh_status nh_py_load_literal(nh_arena *arena, PyObject *value, nh_vector *out, nh_error *err) {
    target to = {arena, err, false, "lit", out};
    nh_py_shape shape = {.type = nh_py_scalar_type(value), .nullable = true};
    if (!shape.type)
        return nh_fail(err, "UNSUPPORTED_FEATURE.LITERAL_TYPE", "a Python %s cannot be a literal",
                       nh_py_class_name(value).text);
    if (shape.type->kind == NH_DECIMAL)
        NH_TRY(decimal_type(&to, value, &shape.type));
    if (shape.type->kind == NH_INT64) {
        int overflow;
        int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
        shape.type = nh_type_of(!overflow && number == (int32_t)number ? NH_INT32 : NH_INT64);
    }
    PyObject *values;
    NH_TRY(nh_py_hold(arena, values = Py_BuildValue("[O]", value), err));
    return load(to, &shape, values, NULL);
}
