/* decode.c: reads a column; see column.h. Its checksum has been checked, but no size or position is trusted. */
#include "base/cpu.h"
#include "data/interval.h"
#include "formats/cache/column.h"
#include <zstd.h>

typedef struct {
    nh_field_reader in;
    const char *file;
    nh_decompressor *decompressor;
    nh_arena *arena;
    nh_error *err;
} decoder;

static NH_MUST_USE nh_status expect(const decoder *self, bool holds) {
    return holds && !self->in.failed ? NH_OK : nh_fail_damaged(self->err, self->file, "has a malformed column");
}

static nh_status get_stream(decoder *self, size_t size, const char **out) {
    nh_slice stored = nh_cache_get_bytes(&self->in);
    NH_TRY(expect(self, stored.size == size || ZSTD_getFrameContentSize(stored.data, stored.size) == size));
    *out = stored.data;
    if (stored.size == size)
        return NH_OK;
    char *bytes;
    NH_TAKE(self->arena, bytes, size, self->err);
    *out = bytes;
    return expect(self, ZSTD_decompressDCtx(self->decompressor, bytes, size, stored.data, stored.size) == size);
}

typedef struct {
    uint64_t base;
    size_t width;
    const char *planes[sizeof(uint64_t)];
} integers;

static NH_ALWAYS_INLINE void join_width(const integers *from, size_t width, size_t count, nh_layout layout,
                                        void *restrict out) {
    integers own = *from;
    for (size_t i = 0; i < count; i++) {
        /* Halves, so that most of the work is done in narrow lanes. */
        uint32_t halves[2] = {0, 0};
        for (size_t byte = 0; byte < width; byte++)
            halves[byte / 4] |= (uint32_t)(uint8_t)own.planes[byte][i] << byte % 4 * 8;
        nh_int_store(layout, out, i, (int64_t)(own.base + (halves[0] | (uint64_t)halves[1] << 32)));
    }
}

static NH_ALWAYS_INLINE void join_as(const integers *from, size_t count, nh_layout layout, void *out) {
    switch (layout == NH_LAYOUT_I32 ? nh_min(from->width, sizeof(int32_t)) : from->width) {
    case 0: join_width(from, 0, count, layout, out); break;
    case 1: join_width(from, 1, count, layout, out); break;
    case 2: join_width(from, 2, count, layout, out); break;
    case 3: join_width(from, 3, count, layout, out); break;
    case 4: join_width(from, 4, count, layout, out); break;
    case 5: join_width(from, 5, count, layout, out); break;
    case 6: join_width(from, 6, count, layout, out); break;
    case 7: join_width(from, 7, count, layout, out); break;
    default: join_width(from, 8, count, layout, out); break;
    }
}

static NH_ALWAYS_INLINE void join_any(const integers *from, size_t count, nh_layout layout, void *out) {
    if (layout == NH_LAYOUT_I32)
        join_as(from, count, NH_LAYOUT_I32, out);
    else
        join_as(from, count, NH_LAYOUT_I64, out);
}

#if NH_X86
static NH_AVX2 void join_avx2(const integers *from, size_t count, nh_layout layout, void *out) {
    join_any(from, count, layout, out);
}
#endif

static void join_planes(const integers *from, size_t count, nh_layout layout, void *out) {
#if NH_X86
    if (nh_cpu_has_avx2()) {
        join_avx2(from, count, layout, out);
        return;
    }
#endif
    join_any(from, count, layout, out);
}

/* As NH_LAYOUT_I32 or NH_LAYOUT_I64. */
static nh_status get_integers(decoder *self, size_t count, nh_layout layout, void *out) {
    integers from = {.base = nh_cache_get_number(&self->in, UINT64_MAX)};
    from.width = nh_cache_get_number(&self->in, NH_COUNT_OF(from.planes));
    nh_arena_mark mark = nh_arena_here(self->arena);
    for (size_t byte = 0; byte < from.width; byte++)
        NH_TRY(get_stream(self, count, &from.planes[byte]));
    join_planes(&from, count, layout, out);
    nh_arena_rewind(self->arena, mark);
    return expect(self, true);
}

static nh_status take_integers(decoder *self, size_t count, uint64_t **out) {
    NH_TAKE(self->arena, *out, count, self->err);
    return get_integers(self, count, NH_LAYOUT_I64, *out);
}

/* For lengths and positions. */
static nh_status take_small_integers(decoder *self, size_t count, uint32_t **out) {
    NH_TAKE(self->arena, *out, count, self->err);
    return get_integers(self, count, NH_LAYOUT_I32, *out);
}

/* Integers that are all below 2^31, and their sum. */
static nh_status take_lengths(decoder *self, size_t count, uint32_t **out, size_t *total) {
    NH_TRY(take_small_integers(self, count, out));
    uint64_t sum = 0, bits = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (*out)[i];
        bits |= (*out)[i];
    }
    *total = sum;
    return expect(self, bits <= INT32_MAX);
}

static NH_ALWAYS_INLINE void narrow(const uint64_t *restrict values, size_t count, size_t size, size_t stride,
                                    char *restrict target) {
    for (size_t i = 0; i < count; i++)
        memcpy(target + i * stride, &(uint64_t){values[i]}, size);
}

/* The integer of `size` bytes at `offset` in each value. */
static nh_status get_member(decoder *self, nh_vector *vector, size_t offset, size_t size) {
    size_t stride = vector->type->width, count = vector->count;
    if (stride == sizeof(int32_t) || stride == sizeof(int64_t))
        return get_integers(self, count, stride == sizeof(int32_t) ? NH_LAYOUT_I32 : NH_LAYOUT_I64, vector->values);
    nh_arena_mark mark = nh_arena_here(self->arena);
    char *target = (char *)vector->values + offset;
    uint64_t *values;
    NH_TRY(take_integers(self, count, &values));
    for (size_t i = 0; vector->type->kind == NH_BOOLEAN && i < count; i++)
        values[i] &= 1;
    switch (stride) {
    case 1: narrow(values, count, 1, 1, target); break;
    case 2: narrow(values, count, 2, 2, target); break;
    default: size == 4 ? narrow(values, count, 4, stride, target) : narrow(values, count, 8, stride, target); break;
    }
    nh_arena_rewind(self->arena, mark);
    return NH_OK;
}

static nh_status get_doubles(decoder *self, nh_vector *vector) {
    double divisor = (double)nh_cache_get_number(&self->in, UINT64_MAX);
    uint64_t *words = vector->values;
    NH_TRY(get_integers(self, vector->count, NH_LAYOUT_I64, words));
    /* Adding a numerator, which is below 2^51, to the bits of this converts it; AVX2 has no instruction for that. */
    const double shift = 0x1.8p52;
    for (size_t i = 0, count = divisor == 0 ? 0 : vector->count; i < count; i++) {
        double value;
        memcpy(&value, &(uint64_t){words[i] + nh_load64(&shift)}, sizeof value);
        value = (value - shift) / divisor;
        memcpy(&words[i], &value, sizeof value);
    }
    return NH_OK;
}

static nh_status get_string_values(decoder *self, size_t count, nh_string *restrict strings) {
    uint32_t *lengths;
    size_t size;
    const char *text;
    NH_TRY(take_lengths(self, count, &lengths, &size));
    NH_TRY(get_stream(self, size, &text));
    for (size_t i = 0; i < count; text += lengths[i++])
        strings[i] = nh_string_view(text, lengths[i]);
    return NH_OK;
}

static nh_status get_strings(decoder *self, nh_vector *vector) {
    size_t count = vector->count, distinct_count = nh_cache_get_number(&self->in, count);
    nh_string *strings = vector->values, *distinct;
    if (distinct_count == 0)
        return get_string_values(self, count, strings);
    NH_TAKE(self->arena, distinct, distinct_count, self->err);
    NH_TRY(get_string_values(self, distinct_count, distinct));
    nh_arena_mark mark = nh_arena_here(self->arena);
    uint32_t *picks;
    NH_TRY(take_small_integers(self, count, &picks));
    size_t done = 0;
    for (; done < count && picks[done] < distinct_count; done++)
        strings[done] = distinct[picks[done]];
    nh_arena_rewind(self->arena, mark);
    return expect(self, done == count);
}

static nh_status get_column(decoder *self, const nh_type *type, size_t count, nh_vector *out);

static nh_status get_children(decoder *self, nh_vector *vector, size_t count) {
    NH_TAKE(self->arena, vector->children, vector->type->field_count, self->err);
    for (size_t i = 0; i < vector->type->field_count; i++)
        NH_TRY(get_column(self, vector->type->fields[i].type, count, &vector->children[i]));
    return NH_OK;
}

static nh_status get_collections(decoder *self, nh_vector *vector) {
    nh_span *spans = vector->values;
    uint32_t *lengths;
    size_t total;
    NH_TRY(take_lengths(self, vector->count, &lengths, &total));
    NH_TRY(expect(self, total <= INT32_MAX));
    for (size_t i = 0, offset = 0; i < vector->count; offset += lengths[i++])
        spans[i] = (nh_span){(uint32_t)offset, lengths[i]};
    return get_children(self, vector, total);
}

static nh_status get_values(decoder *self, nh_vector *vector) {
    switch (vector->type->layout) {
    case NH_LAYOUT_F64: return get_doubles(self, vector);
    case NH_LAYOUT_STRING: return get_strings(self, vector);
    case NH_LAYOUT_SPAN: return get_collections(self, vector);
    case NH_LAYOUT_FIELDS: return get_children(self, vector, vector->count);
    case NH_LAYOUT_I128: break;
    default: return get_member(self, vector, 0, vector->type->width);
    }
    if (vector->type->kind == NH_DECIMAL) {
        NH_TRY(get_member(self, vector, 0, sizeof(int64_t)));
        return get_member(self, vector, sizeof(int64_t), sizeof(int64_t));
    }
    NH_TRY(get_member(self, vector, offsetof(nh_interval, months), sizeof(int32_t)));
    NH_TRY(get_member(self, vector, offsetof(nh_interval, days), sizeof(int32_t)));
    return get_member(self, vector, offsetof(nh_interval, micros), sizeof(int64_t));
}

static nh_status get_column(decoder *self, const nh_type *type, size_t count, nh_vector *out) {
    if (type->kind == NH_NULL)
        return nh_vector_nulls(self->arena, type, count, out, self->err);
    *out = (nh_vector){.type = type, .count = count};
    if (nh_cache_get_number(&self->in, 1)) {
        const char *bits;
        NH_TRY(get_stream(self, (count + 7) / 8, &bits));
        NH_NEW(self->arena, out->validity, nh_bitmap_words(count), self->err);
        memcpy(out->validity, bits, (count + 7) / 8);
    }
    NH_TRY(nh_check_allocated(out->values = nh_arena_take_array(self->arena, count, type->width, false), self->err));
    return get_values(self, out);
}

nh_status nh_column_decode(nh_slice bytes, const char *file, const nh_type *type, size_t count,
                           nh_decompressor *decompressor, nh_arena *arena, nh_vector *out, nh_error *err) {
    decoder self = {{.rest = bytes}, file, decompressor, arena, err};
    NH_TRY(get_column(&self, type, count, out));
    return expect(&self, self.in.rest.size == 0);
}
