/* interleave.c: picks rows out of several vectors. */
#include "data/gather.h"

static NH_ALWAYS_INLINE size_t slot_of(const nh_vector *sources, nh_pick pick) {
    return pick.row & nh_vector_mask(&sources[pick.source]);
}

/* Returns whether any picked source has a bitmap. */
static NH_ALWAYS_INLINE bool pick_width(size_t width, const nh_vector *sources, const nh_pick *picks, size_t count,
                                        char *restrict target) {
    uintptr_t bitmaps = 0;
    for (size_t i = 0; i < count; i++) {
        const nh_vector *source = &sources[picks[i].source];
        bitmaps |= (uintptr_t)source->validity;
        if (width > 0)
            memcpy(target + i * width, (const char *)source->values + slot_of(sources, picks[i]) * width, width);
    }
    return bitmaps != 0;
}

static bool pick_values(const nh_vector *sources, const nh_pick *picks, size_t count, void *target) {
    switch (sources->type->width) {
    case 1: return pick_width(1, sources, picks, count, target);
    case 2: return pick_width(2, sources, picks, count, target);
    case 4: return pick_width(4, sources, picks, count, target);
    case 8: return pick_width(8, sources, picks, count, target);
    case 16: return pick_width(16, sources, picks, count, target);
    default: return pick_width(0, sources, picks, count, target);
    }
}

static nh_status pick_validity(nh_arena *arena, const nh_vector *sources, const nh_pick *picks, nh_vector *out,
                               nh_error *err) {
    NH_NEW(arena, out->validity, nh_bitmap_words(out->count), err);
    for (size_t i = 0; i < out->count; i++) {
        uint64_t is_valid = nh_valid(sources[picks[i].source].validity, slot_of(sources, picks[i]));
        out->validity[i / 64] |= is_valid << (i % 64);
    }
    return NH_OK;
}

static nh_status pick_fields(nh_arena *arena, const nh_vector *sources, const nh_pick *picks, size_t count,
                             const nh_pick **out, nh_error *err) {
    nh_pick *slots;
    NH_TAKE(arena, slots, count, err);
    for (size_t i = 0; i < count; i++)
        slots[i] = (nh_pick){picks[i].source, (uint32_t)slot_of(sources, picks[i])};
    *out = slots;
    return NH_OK;
}

/* Lists the elements of the picked spans, and renumbers the spans to follow one another. */
static nh_status pick_elements(nh_arena *arena, const nh_pick *picks, nh_vector *lists, const nh_pick **out,
                               size_t *count, nh_error *err) {
    nh_span *spans = lists->values;
    size_t total = 0;
    for (size_t i = 0; i < lists->count; i++)
        total += spans[i].length = nh_valid(lists->validity, i) ? spans[i].length : 0;
    NH_TRY(nh_check_elements(total, err));
    nh_pick *elements;
    NH_TAKE(arena, elements, total, err);
    uint32_t next = 0;
    for (size_t i = 0; i < lists->count; i++) {
        for (uint32_t j = 0; j < spans[i].length; j++)
            elements[next + j] = (nh_pick){picks[i].source, spans[i].offset + j};
        spans[i].offset = next;
        next += spans[i].length;
    }
    *out = elements;
    *count = total;
    return NH_OK;
}

static nh_status pick_children(nh_arena *arena, const nh_vector *sources, size_t source_count, const nh_pick *picks,
                               nh_vector *out, nh_error *err) {
    size_t count = out->count;
    if (out->type->kind == NH_STRUCT)
        NH_TRY(pick_fields(arena, sources, picks, count, &picks, err));
    else
        NH_TRY(pick_elements(arena, picks, out, &picks, &count, err));
    nh_vector *children;
    NH_TAKE(arena, children, source_count, err);
    NH_TAKE(arena, out->children, out->type->field_count, err);
    for (size_t field = 0; field < out->type->field_count; field++) {
        for (size_t i = 0; i < source_count; i++)
            children[i] = sources[i].children[field];
        NH_TRY(nh_vector_interleave(arena, children, source_count, picks, count, &out->children[field], err));
    }
    return NH_OK;
}

nh_status nh_vector_interleave(nh_arena *arena, const nh_vector *sources, size_t source_count, const nh_pick *picks,
                               size_t count, nh_vector *out, nh_error *err) {
    nh_vector result = {.type = sources->type, .count = count};
    result.values = nh_arena_take_array(arena, count, result.type->width, false);
    NH_TRY(nh_check_allocated(result.values, err));
    if (pick_values(sources, picks, count, result.values))
        NH_TRY(pick_validity(arena, sources, picks, &result, err));
    if (nh_type_is_nested(result.type))
        NH_TRY(pick_children(arena, sources, source_count, picks, &result, err));
    *out = result;
    return NH_OK;
}
