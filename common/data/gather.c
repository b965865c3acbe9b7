#include "data/gather.h"

static NH_ALWAYS_INLINE void gather_width(size_t width, const char *restrict source, const uint32_t *restrict rows,
                                          size_t count, char *restrict target) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(target + i * width, source + rows[i] * width, width);
}

void nh_gather_values(size_t width, const void *source, const uint32_t *rows, size_t count, void *target) {
    switch (width) {
    case 1: gather_width(1, source, rows, count, target); break;
    case 2: gather_width(2, source, rows, count, target); break;
    case 4: gather_width(4, source, rows, count, target); break;
    case 8: gather_width(8, source, rows, count, target); break;
    case 16: gather_width(16, source, rows, count, target); break;
    default: assert(width == 0);
    }
}

static nh_status gather_bits(nh_arena *arena, const uint64_t *bits, const uint32_t *rows, size_t count, uint64_t **out,
                             nh_error *err) {
    NH_TAKE(arena, *out, nh_bitmap_words(count), err);
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (size_t i = 0, end = nh_min(64, count - first); i < end; i++)
            word |= (uint64_t)nh_bit(bits, rows[first + i]) << i;
        (*out)[first / 64] = word;
    }
    return NH_OK;
}

/* Gathers slots, whatever the encoding. */
static nh_status gather_slots(nh_arena *arena, const nh_vector *source, const uint32_t *slots, size_t count,
                              nh_vector *out, nh_error *err) {
    const nh_type *type = source->type;
    nh_vector result = {.type = type, .count = count, .children = source->children};
    result.values = nh_arena_take_array(arena, count, type->width, false);
    NH_TRY(nh_check_allocated(result.values, err));
    nh_gather_values(type->width, source->values, slots, count, result.values);
    if (source->validity)
        NH_TRY(gather_bits(arena, source->validity, slots, count, &result.validity, err));
    if (type->kind == NH_STRUCT) {
        NH_TAKE(arena, result.children, type->field_count, err);
        for (size_t i = 0; i < type->field_count; i++)
            NH_TRY(gather_slots(arena, &source->children[i], slots, count, &result.children[i], err));
    }
    *out = result;
    return NH_OK;
}

nh_status nh_vector_gather(nh_arena *arena, const nh_vector *source, const uint32_t *rows, size_t count, nh_vector *out,
                           nh_error *err) {
    if (source->encoding == NH_CONSTANT)
        return nh_vector_slice(arena, source, 0, count, out, err);
    if (source->encoding == NH_FLAT)
        return gather_slots(arena, source, rows, count, out, err);
    uint32_t *slots;
    NH_TAKE(arena, slots, count, err);
    nh_gather_values(sizeof *slots, source->indices, rows, count, slots);
    return gather_slots(arena, source, slots, count, out, err);
}

nh_status nh_vector_gather_or_null(nh_arena *arena, const nh_vector *source, const uint32_t *rows, size_t count,
                                   nh_vector *out, nh_error *err) {
    if (source->count == 0)
        return nh_vector_nulls(arena, source->type, count, out, err);
    uint32_t *present;
    NH_TAKE(arena, present, count, err);
    for (size_t i = 0; i < count; i++)
        present[i] = rows[i] == NH_NO_ROW ? 0 : rows[i];
    NH_TRY(nh_vector_gather(arena, source, present, count, out, err));
    NH_TRY(nh_vector_flatten(arena, out, out, err));
    NH_TRY(nh_vector_own_validity(arena, out, err));
    for (size_t i = 0; i < count; i++)
        out->validity[i / 64] &= ~((uint64_t)(rows[i] == NH_NO_ROW) << (i % 64));
    return NH_OK;
}

nh_status nh_vector_flatten(nh_arena *arena, const nh_vector *source, nh_vector *out, nh_error *err) {
    if (source->encoding == NH_FLAT) {
        *out = *source;
        return NH_OK;
    }
    if (source->encoding == NH_DICTIONARY)
        return gather_slots(arena, source, source->indices, source->count, out, err);
    uint32_t *zeros;
    NH_NEW(arena, zeros, source->count, err);
    return gather_slots(arena, source, zeros, source->count, out, err);
}

static nh_status slice_bits(nh_arena *arena, uint64_t *bits, size_t offset, size_t count, uint64_t **out,
                            nh_error *err) {
    uint64_t *first = bits + offset / 64;
    size_t shift = offset % 64;
    *out = first;
    if (shift == 0)
        return NH_OK;
    NH_TAKE(arena, *out, nh_bitmap_words(count), err);
    for (size_t i = 0; i < nh_bitmap_words(count); i++)
        (*out)[i] = first[i] >> shift | first[i + 1] << (64 - shift);
    return NH_OK;
}

static nh_status slice_flat(nh_arena *arena, const nh_vector *source, size_t offset, nh_vector *out, nh_error *err) {
    const nh_type *type = source->type;
    if (source->validity)
        NH_TRY(slice_bits(arena, source->validity, offset, out->count, &out->validity, err));
    if (type->kind != NH_STRUCT) {
        out->values = (char *)source->values + offset * type->width;
        return NH_OK;
    }
    NH_TAKE(arena, out->children, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(nh_vector_slice(arena, &source->children[i], offset, out->count, &out->children[i], err));
    return NH_OK;
}

nh_status nh_vector_slice(nh_arena *arena, const nh_vector *source, size_t offset, size_t count, nh_vector *out,
                          nh_error *err) {
    nh_vector result = *source;
    result.count = count;
    if (source->encoding == NH_DICTIONARY)
        result.indices += offset;
    else if (source->encoding == NH_FLAT)
        NH_TRY(slice_flat(arena, source, offset, &result, err));
    *out = result;
    return NH_OK;
}

size_t nh_select_true(const nh_vector *condition, uint32_t *rows) {
    const uint8_t *values = condition->values;
    size_t selected = 0;
    for (size_t first = 0; first < condition->count; first += 64) {
        size_t count = nh_min(64, condition->count - first);
        uint64_t bits = nh_pack_booleans(values + first);
        bits &= (UINT64_MAX >> (64 - count)) & (condition->validity ? condition->validity[first / 64] : UINT64_MAX);
        if (bits == UINT64_MAX) {
            for (uint32_t i = 0; i < 64; i++)
                rows[selected + i] = (uint32_t)first + i;
            selected += 64;
            continue;
        }
        for (; bits; bits &= bits - 1)
            rows[selected++] = (uint32_t)(first + __builtin_ctzll(bits));
    }
    return selected;
}

nh_status nh_batch_gather(nh_arena *arena, const nh_batch *source, const uint32_t *rows, size_t count, nh_batch *out,
                          nh_error *err) {
    nh_batch result;
    NH_TRY(nh_batch_new(arena, source->column_count, count, &result, err));
    for (size_t i = 0; i < result.column_count; i++)
        NH_TRY(nh_vector_gather(arena, &source->columns[i], rows, count, &result.columns[i], err));
    *out = result;
    return NH_OK;
}

nh_status nh_batch_slice(nh_arena *arena, const nh_batch *source, size_t offset, size_t count, nh_batch *out,
                         nh_error *err) {
    nh_batch result;
    NH_TRY(nh_batch_new(arena, source->column_count, count, &result, err));
    for (size_t i = 0; i < result.column_count; i++)
        NH_TRY(nh_vector_slice(arena, &source->columns[i], offset, count, &result.columns[i], err));
    *out = result;
    return NH_OK;
}
