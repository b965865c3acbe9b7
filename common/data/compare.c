#include "data/compare.h"
#include <math.h>

static const uint64_t NULL_HASH = 0x5851f42d4c957f2dU;

static int compare_doubles(double a, double b) {
    return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
}

static nh_int128 load_integer(const nh_vector *vector, size_t slot) {
    nh_layout layout = vector->type->layout;
    return layout == NH_LAYOUT_I128 ? ((nh_int128 *)vector->values)[slot] : nh_int_load(layout, vector->values, slot);
}

static int compare_children(const nh_vector *left, size_t left_row, const nh_vector *right, size_t right_row) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < left->type->field_count; i++)
        order = nh_compare_rows(&left->children[i], left_row, &right->children[i], right_row);
    return order;
}

static int compare_lists(const nh_vector *left, nh_span a, const nh_vector *right, nh_span b) {
    int order = 0;
    for (size_t i = 0; order == 0 && i < nh_min(a.length, b.length); i++)
        order = compare_children(left, a.offset + i, right, b.offset + i);
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

int nh_compare_rows(const nh_vector *left, size_t left_row, const nh_vector *right, size_t right_row) {
    size_t a = nh_vector_slot(left, left_row), b = nh_vector_slot(right, right_row);
    bool has_left = nh_valid(left->validity, a), has_right = nh_valid(right->validity, b);
    if (!has_left || !has_right)
        return has_left - has_right;
    switch (left->type->layout) {
    case NH_LAYOUT_F32: return compare_doubles(((float *)left->values)[a], ((float *)right->values)[b]);
    case NH_LAYOUT_F64: return compare_doubles(((double *)left->values)[a], ((double *)right->values)[b]);
    case NH_LAYOUT_STRING: return nh_string_compare((nh_string *)left->values + a, (nh_string *)right->values + b);
    case NH_LAYOUT_SPAN: return compare_lists(left, ((nh_span *)left->values)[a], right, ((nh_span *)right->values)[b]);
    case NH_LAYOUT_FIELDS: return compare_children(left, a, right, b);
    default: {
        nh_int128 x = load_integer(left, a), y = load_integer(right, b);
        return (x > y) - (x < y);
    }
    }
}

static NH_ALWAYS_INLINE uint64_t hash_double(double value) {
    value = isnan(value) ? NAN : value + 0.0; /* Adding zero turns -0.0 into 0.0. */
    return nh_hash_word(nh_load64(&value));
}

static uint64_t hash_nested(const nh_vector *vector, size_t slot);

static NH_ALWAYS_INLINE uint64_t hash_value(nh_layout layout, const nh_vector *vector, size_t slot) {
    const void *values = vector->values;
    switch (layout) {
    case NH_LAYOUT_I128: return nh_hash_pair(((uint64_t *)values)[2 * slot], ((uint64_t *)values)[2 * slot + 1]);
    case NH_LAYOUT_F32: return hash_double(((float *)values)[slot]);
    case NH_LAYOUT_F64: return hash_double(((double *)values)[slot]);
    case NH_LAYOUT_STRING: return nh_string_hash((nh_string *)values + slot);
    case NH_LAYOUT_SPAN:
    case NH_LAYOUT_FIELDS: return hash_nested(vector, slot);
    default: return nh_hash_word((uint64_t)nh_int_load(layout, values, slot));
    }
}

static uint64_t hash_nested(const nh_vector *vector, size_t slot) {
    nh_span span = vector->type->kind == NH_STRUCT ? (nh_span){(uint32_t)slot, 1} : ((nh_span *)vector->values)[slot];
    uint64_t hash = nh_hash_word(span.length);
    for (size_t field = 0; field < vector->type->field_count; field++) {
        const nh_vector *child = &vector->children[field];
        for (size_t i = span.offset; i < (size_t)span.offset + span.length; i++)
            hash = nh_hash_pair(hash, nh_valid(child->validity, i) ? hash_value(child->type->layout, child, i) : 0);
    }
    return hash;
}

static NH_ALWAYS_INLINE void hash_layout(nh_layout layout, const nh_vector *column, bool is_first,
                                         uint64_t *restrict hashes) {
    const nh_vector vector = *column;
    if (vector.encoding == NH_FLAT && !vector.validity) {
        for (size_t i = 0; i < vector.count; i++) {
            uint64_t hash = hash_value(layout, &vector, i);
            hashes[i] = is_first ? hash : nh_hash_pair(hashes[i], hash);
        }
        return;
    }
    for (size_t i = 0; i < vector.count; i++) {
        size_t slot = nh_vector_slot(&vector, i);
        uint64_t hash = nh_valid(vector.validity, slot) ? hash_value(layout, &vector, slot) : NULL_HASH;
        hashes[i] = is_first ? hash : nh_hash_pair(hashes[i], hash);
    }
}

void nh_hash_rows(const nh_vector *columns, size_t count, uint64_t *hashes) {
    for (size_t i = 0; i < count; i++) {
        const nh_vector *column = &columns[i];
        switch (column->type->layout) {
        case NH_LAYOUT_I8: hash_layout(NH_LAYOUT_I8, column, i == 0, hashes); break;
        case NH_LAYOUT_I16: hash_layout(NH_LAYOUT_I16, column, i == 0, hashes); break;
        case NH_LAYOUT_I32: hash_layout(NH_LAYOUT_I32, column, i == 0, hashes); break;
        case NH_LAYOUT_I64: hash_layout(NH_LAYOUT_I64, column, i == 0, hashes); break;
        case NH_LAYOUT_I128: hash_layout(NH_LAYOUT_I128, column, i == 0, hashes); break;
        case NH_LAYOUT_F32: hash_layout(NH_LAYOUT_F32, column, i == 0, hashes); break;
        case NH_LAYOUT_F64: hash_layout(NH_LAYOUT_F64, column, i == 0, hashes); break;
        case NH_LAYOUT_STRING: hash_layout(NH_LAYOUT_STRING, column, i == 0, hashes); break;
        default: hash_layout(NH_LAYOUT_SPAN, column, i == 0, hashes); break;
        }
    }
}
