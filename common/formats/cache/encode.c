/* encode.c: writes a column; see column.h. Values are narrowed and repeated strings pooled before zstd sees them, since
 * the time to read a cache goes mostly with the bytes that it has to expand. */
#include "data/gather.h"
#include "data/interval.h"
#include "formats/cache/column.h"
#include <zstd.h>

typedef struct {
    nh_compressor *compressor;
    nh_arena *scratch;
    nh_bytes *out;
    nh_error *err;
} encoder;

/* Expanding a frame costs about as much as parsing text does, so one is kept only if it is smaller than so many eighths
 * of its bytes. Integers are narrow already, and have less to gain. */
enum { TEXT_EIGHTHS = 6, INTEGER_EIGHTHS = 2 };

static nh_status put_stream(encoder *self, nh_slice bytes, size_t eighths) {
    if (self->compressor) {
        size_t room = ZSTD_compressBound(bytes.size);
        char *frame;
        NH_TAKE(self->scratch, frame, room, self->err);
        size_t size = ZSTD_compress2(self->compressor, frame, room, bytes.data, bytes.size);
        if (ZSTD_isError(size))
            return nh_fail(self->err, "OUT_OF_MEMORY", "cannot compress a cache: %s", ZSTD_getErrorName(size));
        if (size < bytes.size / 8 * eighths)
            bytes = (nh_slice){frame, size};
    }
    nh_cache_put_bytes(self->out, bytes);
    return NH_OK;
}

/* Gives each null the value before it, so that it neither widens the range nor keeps what its slot happened to hold. */
static void fill_nulls(int64_t *values, const uint64_t *validity, size_t count) {
    size_t first = 0;
    while (first < count && !nh_bit(validity, first))
        first++;
    int64_t last = first < count ? values[first] : 0;
    for (size_t i = 0; i < count; i++)
        last = values[i] = nh_bit(validity, i) ? values[i] : last;
}

static nh_status put_integers(encoder *self, int64_t *values, const uint64_t *validity, size_t count) {
    if (validity)
        fill_nulls(values, validity, count);
    int64_t least = count > 0 ? values[0] : 0, most = least;
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    uint64_t base = (uint64_t)least, range = (uint64_t)most - base;
    unsigned width = range ? (71 - __builtin_clzll(range)) / 8 : 0;
    nh_cache_put_number(self->out, base);
    nh_cache_put_number(self->out, width);
    char *restrict plane = nh_arena_take(self->scratch, count);
    NH_TRY(nh_check_allocated(plane, self->err));
    for (unsigned byte = 0; byte < width; byte++) {
        for (size_t i = 0; i < count; i++)
            plane[i] = (char)(((uint64_t)values[i] - base) >> 8 * byte);
        NH_TRY(put_stream(self, (nh_slice){plane, count}, INTEGER_EIGHTHS));
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE void widen(nh_layout layout, const char *source, size_t stride, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = nh_int_load(layout, source + i * stride, 0);
}

/* The signed integer of `size` bytes at `offset` in each value. */
static nh_status put_member(encoder *self, const nh_vector *vector, size_t offset, size_t size) {
    const char *source = (const char *)vector->values + offset;
    size_t stride = vector->type->width, count = vector->count;
    int64_t *values;
    NH_TAKE(self->scratch, values, count, self->err);
    switch (size) {
    case 1: widen(NH_LAYOUT_I8, source, stride, count, values); break;
    case 2: widen(NH_LAYOUT_I16, source, stride, count, values); break;
    case 4: widen(NH_LAYOUT_I32, source, stride, count, values); break;
    default: widen(NH_LAYOUT_I64, source, stride, count, values); break;
    }
    return put_integers(self, values, vector->validity, count);
}

/* Whether every value is, bit for bit, an integer divided by `divisor`. */
static bool find_numerators(const nh_vector *vector, double divisor, int64_t *numerators) {
    const double *values = vector->values;
    for (size_t i = 0; i < vector->count; i++) {
        double value = nh_valid(vector->validity, i) ? values[i] : 0, scaled = value * divisor;
        if (!(scaled > -1e15 && scaled < 1e15))
            return false;
        numerators[i] = (int64_t)(scaled + __builtin_copysign(0.5, scaled));
        double again = (double)numerators[i] / divisor;
        if (nh_load64(&again) != nh_load64(&value))
            return false;
    }
    return true;
}

/* Most doubles in files are short decimals, whose bits look random. */
static nh_status put_doubles(encoder *self, const nh_vector *vector) {
    enum { LARGEST_DIVISOR = 100000000 };
    int64_t *numerators;
    NH_TAKE(self->scratch, numerators, vector->count, self->err);
    for (uint64_t divisor = 1; divisor <= LARGEST_DIVISOR; divisor *= 10) {
        if (find_numerators(vector, (double)divisor, numerators)) {
            nh_cache_put_number(self->out, divisor);
            return put_integers(self, numerators, vector->validity, vector->count);
        }
    }
    nh_cache_put_number(self->out, 0);
    return put_member(self, vector, 0, sizeof(double));
}

static nh_status put_string_values(encoder *self, const nh_string *strings, const uint64_t *validity, size_t count) {
    int64_t *lengths;
    char *text;
    size_t size = 0;
    NH_TAKE(self->scratch, lengths, count, self->err);
    for (size_t i = 0; i < count; i++)
        size += (size_t)(lengths[i] = nh_valid(validity, i) ? strings[i].length : 0);
    NH_TAKE(self->scratch, text, size, self->err);
    for (size_t i = 0, at = 0; i < count; at += (size_t)lengths[i++])
        memcpy(text + at, nh_string_data(&strings[i]), (size_t)lengths[i]);
    NH_TRY(put_integers(self, lengths, NULL, count));
    return put_stream(self, (nh_slice){text, size}, TEXT_EIGHTHS);
}

typedef struct {
    nh_string *distinct;
    size_t count;
    int64_t *picks;
} pool;

/* Leaves the pool empty if more than half the rows differ. */
static nh_status pool_strings(encoder *self, const nh_vector *vector, pool *out) {
    const nh_string *strings = vector->values;
    size_t most = vector->count / 2, capacity = 1;
    uint32_t *slots; /* A position in the pool, plus one. */
    while (capacity < 2 * most + 2)
        capacity *= 2;
    NH_NEW(self->scratch, slots, capacity, self->err);
    NH_TAKE(self->scratch, out->distinct, most, self->err);
    NH_NEW(self->scratch, out->picks, vector->count, self->err);
    for (size_t i = 0; i < vector->count; i++) {
        if (!nh_valid(vector->validity, i))
            continue;
        size_t at = nh_string_hash(&strings[i]) & (capacity - 1);
        while (slots[at] && !nh_string_equal(&out->distinct[slots[at] - 1], &strings[i]))
            at = (at + 1) & (capacity - 1);
        if (!slots[at] && out->count == most) {
            out->count = 0;
            break;
        }
        if (!slots[at]) {
            out->distinct[out->count] = strings[i];
            slots[at] = (uint32_t)++out->count;
        }
        out->picks[i] = slots[at] - 1;
    }
    return NH_OK;
}

static nh_status put_strings(encoder *self, const nh_vector *vector) {
    pool pooled = {0};
    NH_TRY(pool_strings(self, vector, &pooled));
    nh_cache_put_number(self->out, pooled.count);
    if (pooled.count == 0)
        return put_string_values(self, vector->values, vector->validity, vector->count);
    NH_TRY(put_string_values(self, pooled.distinct, NULL, pooled.count));
    return put_integers(self, pooled.picks, vector->validity, vector->count);
}

static nh_status put_column(encoder *self, const nh_vector *vector);

static nh_status put_collections(encoder *self, const nh_vector *vector) {
    const nh_span *spans = vector->values;
    int64_t *lengths;
    uint32_t *rows;
    size_t total = 0;
    NH_TAKE(self->scratch, lengths, vector->count, self->err);
    for (size_t i = 0; i < vector->count; i++)
        total += (size_t)(lengths[i] = nh_valid(vector->validity, i) ? spans[i].length : 0);
    NH_TRY(nh_check_elements(total, self->err));
    NH_TAKE(self->scratch, rows, total, self->err);
    for (size_t i = 0, at = 0; i < vector->count; i++)
        for (uint32_t element = 0; element < lengths[i]; element++)
            rows[at++] = spans[i].offset + element;
    NH_TRY(put_integers(self, lengths, NULL, vector->count));
    for (size_t i = 0; i < vector->type->field_count; i++) {
        nh_vector elements;
        NH_TRY(nh_vector_gather(self->scratch, &vector->children[i], rows, total, &elements, self->err));
        NH_TRY(put_column(self, &elements));
    }
    return NH_OK;
}

/* The fields of a null struct hold whatever they happened to, so they are stored as nulls. */
static nh_status put_fields(encoder *self, const nh_vector *vector) {
    for (size_t i = 0; i < vector->type->field_count; i++) {
        nh_vector field = vector->children[i];
        field.count = vector->count;
        if (vector->validity) {
            NH_TRY(nh_vector_own_validity(self->scratch, &field, self->err));
            for (size_t word = 0; word < nh_bitmap_words(field.count); word++)
                field.validity[word] &= vector->validity[word];
        }
        NH_TRY(put_column(self, &field));
    }
    return NH_OK;
}

static nh_status put_values(encoder *self, const nh_vector *vector) {
    switch (vector->type->layout) {
    case NH_LAYOUT_F64: return put_doubles(self, vector);
    case NH_LAYOUT_STRING: return put_strings(self, vector);
    case NH_LAYOUT_SPAN: return put_collections(self, vector);
    case NH_LAYOUT_FIELDS: return put_fields(self, vector);
    case NH_LAYOUT_I128: break;
    default: return put_member(self, vector, 0, vector->type->width);
    }
    if (vector->type->kind == NH_DECIMAL) {
        NH_TRY(put_member(self, vector, 0, sizeof(int64_t)));
        return put_member(self, vector, sizeof(int64_t), sizeof(int64_t));
    }
    NH_TRY(put_member(self, vector, offsetof(nh_interval, months), sizeof(int32_t)));
    NH_TRY(put_member(self, vector, offsetof(nh_interval, days), sizeof(int32_t)));
    return put_member(self, vector, offsetof(nh_interval, micros), sizeof(int64_t));
}

static nh_status put_column(encoder *self, const nh_vector *vector) {
    if (vector->type->kind == NH_NULL)
        return NH_OK;
    nh_vector flat;
    NH_TRY(nh_vector_flatten(self->scratch, vector, &flat, self->err));
    flat.validity = nh_vector_has_nulls(&flat) ? flat.validity : NULL;
    nh_cache_put_number(self->out, flat.validity != NULL);
    if (flat.validity) {
        NH_TRY(nh_vector_own_validity(self->scratch, &flat, self->err));
        flat.validity[(flat.count - 1) / 64] &= UINT64_MAX >> (63 - (flat.count - 1) % 64);
        NH_TRY(put_stream(self, (nh_slice){(const char *)flat.validity, (flat.count + 7) / 8}, INTEGER_EIGHTHS));
    }
    return put_values(self, &flat);
}

nh_status nh_column_encode(const nh_vector *vector, nh_compressor *compressor, nh_arena *scratch, nh_bytes *out,
                           nh_error *err) {
    nh_arena_mark mark = nh_arena_here(scratch);
    nh_status status = put_column(&(encoder){compressor, scratch, out, err}, vector);
    nh_arena_rewind(scratch, mark);
    return status == NH_OK ? nh_bytes_check(out, err) : status;
}
