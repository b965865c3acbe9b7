/* shred.c: see shred.h. The levels are worked out from the top down, for all rows at once. */
#include "formats/parquet/write/shred.h"
#include "data/gather.h"

/* The entries that lead to one field. Those whose definition level is `definition` reach it; the rest ended above. */
typedef struct {
    size_t count, reaching;
    const uint8_t *repetitions; /* NULL outside lists and maps. */
    const uint8_t *definitions; /* NULL if all reach it. */
    const uint32_t *rows;       /* Of the field's vector, for each entry that reaches it; NULL counts from zero. */
    uint8_t definition, repetition;
} levels;

static NH_ALWAYS_INLINE uint8_t definition_at(const levels *at, size_t i) {
    return at->definitions ? at->definitions[i] : at->definition;
}
static NH_ALWAYS_INLINE uint32_t row_at(const levels *at, size_t i) { return at->rows ? at->rows[i] : (uint32_t)i; }

/* Leaves behind the entries where an optional field is null. */
static nh_status pass_nulls(nh_arena *scratch, const nh_vector *vector, levels *self, nh_error *err) {
    const levels above = *self;
    const uint64_t *validity = vector->validity;
    bool is_void = vector->type->kind == NH_NULL;
    self->definition++;
    if (!above.definitions && !is_void && (!validity || (!above.rows && !nh_vector_has_nulls(vector))))
        return NH_OK;
    uint8_t *definitions;
    uint32_t *rows;
    NH_TAKE(scratch, definitions, above.count, err);
    NH_TAKE(scratch, rows, above.reaching, err);
    size_t kept = 0;
    for (size_t i = 0, reached = 0; i < above.count; i++) {
        uint8_t level = definition_at(&above, i);
        if (level == above.definition && !is_void) {
            uint32_t row = rows[kept] = row_at(&above, reached++);
            bool is_valid = nh_valid(validity, row);
            kept += is_valid;
            level += is_valid;
        }
        definitions[i] = level;
    }
    self->definitions = definitions;
    self->rows = rows;
    self->reaching = kept;
    return NH_OK;
}

/* An entry that reaches a list or map becomes one for each element, or stays behind if there are none. */
static nh_status pass_spans(nh_arena *scratch, const nh_span *spans, levels *self, nh_error *err) {
    const levels above = *self;
    size_t element_count = 0;
    for (size_t i = 0; i < above.reaching; i++)
        element_count += spans[row_at(&above, i)].length;
    uint8_t *repetitions, *definitions, repetition = above.repetition + 1, definition = above.definition + 1;
    uint32_t *rows;
    NH_TAKE(scratch, repetitions, above.count + element_count, err);
    NH_TAKE(scratch, definitions, above.count + element_count, err);
    NH_TAKE(scratch, rows, element_count, err);
    memset(repetitions, repetition, above.count + element_count);
    memset(definitions, definition, above.count + element_count);
    size_t count = 0;
    for (size_t i = 0, reached = 0, element = 0; i < above.count; i++) {
        uint8_t level = definition_at(&above, i);
        nh_span span = level == above.definition ? spans[row_at(&above, reached++)] : (nh_span){0};
        repetitions[count] = above.repetitions ? above.repetitions[i] : 0;
        definitions[count] = level + (span.length > 0);
        count += nh_max(span.length, 1);
        for (uint32_t k = 0; k < span.length; k++)
            rows[element++] = span.offset + k;
    }
    *self = (levels){count, element_count, repetitions, count > element_count ? definitions : NULL,
                     rows,  definition,    repetition};
    return NH_OK;
}

static NH_ALWAYS_INLINE void to_int32(nh_layout layout, const void *source, size_t count, int32_t *restrict target) {
    for (size_t i = 0; i < count; i++)
        target[i] = (int32_t)nh_int_load(layout, source, i);
}

static nh_status append_leaf(nh_arena *scratch, const nh_vector *vector, const levels *at, nh_pqw_column *column,
                             nh_error *err) {
    nh_pqw_entries entries = {at->count, at->reaching, at->repetitions, at->definitions, vector->values};
    nh_layout layout = vector->type->layout;
    if (at->rows && at->reaching > 0) {
        char *picked;
        NH_TAKE(scratch, picked, at->reaching * vector->type->width, err);
        nh_gather_values(vector->type->width, vector->values, at->rows, at->reaching, picked);
        entries.values = picked;
    }
    if (layout != column->values.layout) {
        int32_t *converted;
        NH_TAKE(scratch, converted, at->reaching, err);
        if (layout == NH_LAYOUT_I8)
            to_int32(NH_LAYOUT_I8, entries.values, at->reaching, converted);
        else if (layout == NH_LAYOUT_I16)
            to_int32(NH_LAYOUT_I16, entries.values, at->reaching, converted);
        else
            to_int32(NH_LAYOUT_I64, entries.values, at->reaching, converted);
        entries.values = converted;
    }
    return nh_pqw_column_append(column, scratch, &entries, err);
}

static nh_status shred_field(nh_arena *scratch, const nh_vector *vector, bool is_optional, levels at,
                             nh_pqw_column **next, nh_error *err) {
    const nh_type *type = vector->type;
    nh_arena_mark mark = nh_arena_here(scratch);
    if (is_optional)
        NH_TRY(pass_nulls(scratch, vector, &at, err));
    if (type->layout == NH_LAYOUT_SPAN)
        NH_TRY(pass_spans(scratch, vector->values, &at, err));
    if (!nh_type_is_nested(type))
        NH_TRY(append_leaf(scratch, vector, &at, (*next)++, err));
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(shred_field(scratch, &vector->children[i], !nh_pqw_is_map_key(type, i), at, next, err));
    nh_arena_rewind(scratch, mark);
    return NH_OK;
}

nh_status nh_pqw_shred(nh_arena *scratch, const nh_vector *vector, nh_pqw_column **next, nh_error *err) {
    nh_vector flat;
    NH_TRY(nh_vector_flatten(scratch, vector, &flat, err));
    return shred_field(scratch, &flat, true, (levels){.count = flat.count, .reaching = flat.count}, next, err);
}
