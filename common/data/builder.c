#include "data/builder.h"
#include "data/gather.h"

/* What lies behind one vector of the builder's batch. */
typedef struct column {
    nh_vector *vector;
    uint64_t *bitmap; /* The vector shows it only once a null may have come. */
    size_t capacity;
    struct column *children;
} column;

struct nh_builder {
    nh_batch batch;
    column *columns;
    size_t bytes;
    nh_arena fixed, text, scratch;
};

static nh_status new_column(nh_builder *builder, const nh_type *type, nh_vector *vector, column *out, nh_error *err) {
    static nh_int128 no_values[NH_PADDING / sizeof(nh_int128)];
    *vector = (nh_vector){.type = type, .values = no_values};
    NH_NEW(&builder->fixed, vector->children, type->field_count, err);
    NH_NEW(&builder->fixed, out->children, type->field_count, err);
    out->vector = vector;
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(new_column(builder, type->fields[i].type, &vector->children[i], &out->children[i], err));
    return NH_OK;
}

static nh_status new_columns(nh_builder *builder, const nh_type *const *types, size_t count, nh_error *err) {
    NH_NEW(&builder->fixed, builder->columns, count, err);
    NH_NEW(&builder->fixed, builder->batch.columns, count, err);
    builder->batch.column_count = count;
    for (size_t i = 0; i < count; i++)
        NH_TRY(new_column(builder, types[i], &builder->batch.columns[i], &builder->columns[i], err));
    return NH_OK;
}

nh_status nh_builder_new(nh_budget *budget, const nh_type *const *types, size_t column_count, nh_builder **out,
                         nh_error *err) {
    nh_builder *builder = nh_allocate_zeroed(budget, sizeof *builder);
    NH_TRY(nh_check_allocated(builder, err));
    builder->fixed = builder->text = builder->scratch = nh_arena_empty(budget);
    if (new_columns(builder, types, column_count, err) != NH_OK) {
        nh_builder_free(builder);
        return NH_FAILED;
    }
    *out = builder;
    return NH_OK;
}

static void free_columns(column *columns, size_t count) {
    for (column *self = columns; count > 0 && self->vector; self++, count--) {
        free_columns(self->children, self->vector->type->field_count);
        if (self->capacity > 0)
            nh_free(self->vector->values);
        nh_free(self->bitmap);
    }
}

void nh_builder_free(nh_builder *builder) {
    if (!builder)
        return;
    free_columns(builder->columns, builder->batch.column_count);
    nh_arena_free(&builder->fixed);
    nh_arena_free(&builder->text);
    nh_arena_free(&builder->scratch);
    nh_free(builder);
}

static nh_status reserve(nh_budget *budget, column *self, size_t needed, nh_error *err) {
    if (needed <= self->capacity)
        return NH_OK;
    NH_TRY(nh_check_elements(needed, err));
    nh_vector *vector = self->vector;
    size_t capacity = nh_round_up(nh_max(needed, self->capacity * 2), 16);
    uint64_t *bitmap = nh_reallocate(budget, self->bitmap, nh_bitmap_words(capacity) * sizeof *bitmap);
    NH_TRY(nh_check_allocated(bitmap, err));
    self->bitmap = bitmap;
    vector->validity = vector->validity ? bitmap : NULL;
    void *values = nh_reallocate(budget, self->capacity > 0 ? vector->values : NULL, capacity * vector->type->width);
    NH_TRY(nh_check_allocated(values, err));
    vector->values = values;
    self->capacity = capacity;
    return NH_OK;
}

static void append_validity(column *self, const uint64_t *source, const uint32_t *slots, size_t count) {
    nh_vector *vector = self->vector;
    if (!source && !vector->validity)
        return;
    if (!vector->validity)
        vector->validity = memset(self->bitmap, 0xff, nh_bitmap_words(vector->count) * sizeof(uint64_t));
    for (size_t i = 0, row = vector->count; i < count;) {
        uint64_t *word = &self->bitmap[row / 64];
        uint64_t bits = row % 64 == 0 ? 0 : *word & ((1ULL << (row % 64)) - 1);
        do
            bits |= (uint64_t)nh_valid(source, slots ? slots[i] : i) << (row++ % 64);
        while (++i < count && row % 64 != 0);
        *word = bits;
    }
}

/* Copies the long strings among the rows from `first` on. */
static nh_status keep_text(nh_builder *builder, nh_vector *vector, size_t first, nh_error *err) {
    nh_string *strings = vector->values;
    size_t bytes = 0;
    for (size_t i = first; i < vector->count; i++) {
        if (!nh_valid(vector->validity, i))
            strings[i] = (nh_string){0};
        bytes += strings[i].length > NH_STRING_INLINE ? strings[i].length : 0;
    }
    if (bytes == 0)
        return NH_OK;
    char *text;
    NH_TAKE(&builder->text, text, bytes, err);
    nh_strings_move(strings + first, vector->count - first, text);
    builder->bytes += bytes;
    return NH_OK;
}

static nh_status append_slots(nh_builder *builder, column *self, const nh_vector *source, const uint32_t *slots,
                              size_t count, nh_error *err);

static nh_status append_children(nh_builder *builder, column *self, const nh_vector *source, const uint32_t *slots,
                                 size_t count, nh_error *err) {
    for (size_t i = 0; i < source->type->field_count; i++)
        NH_TRY(append_slots(builder, &self->children[i], &source->children[i], slots, count, err));
    return NH_OK;
}

/* Copies the elements of the lists from `first` on, whose spans still point into the source. */
static nh_status keep_elements(nh_builder *builder, column *self, const nh_vector *source, size_t first,
                               nh_error *err) {
    nh_vector *vector = self->vector;
    nh_span *spans = vector->values;
    size_t total = 0, kept = vector->children[0].count;
    for (size_t i = first; i < vector->count; i++)
        total += spans[i].length = nh_valid(vector->validity, i) ? spans[i].length : 0;
    NH_TRY(nh_check_elements(kept + total, err));
    uint32_t *elements, next = 0;
    NH_TAKE(&builder->scratch, elements, total, err);
    for (size_t i = first; i < vector->count; i++) {
        for (uint32_t j = 0; j < spans[i].length; j++)
            elements[next + j] = spans[i].offset + j;
        spans[i].offset = (uint32_t)kept + next;
        next += spans[i].length;
    }
    return append_children(builder, self, source, elements, total, err);
}

/* NULL slots mean the first `count`. */
static nh_status append_slots(nh_builder *builder, column *self, const nh_vector *source, const uint32_t *slots,
                              size_t count, nh_error *err) {
    nh_vector *vector = self->vector;
    size_t first = vector->count, width = vector->type->width;
    assert(source->type == vector->type);
    if (count == 0)
        return NH_OK;
    NH_TRY(reserve(builder->fixed.budget, self, first + count, err));
    char *target = (char *)vector->values + first * width;
    if (slots)
        nh_gather_values(width, source->values, slots, count, target);
    else
        nh_copy(target, source->values, count * width);
    append_validity(self, source->validity, slots, count);
    vector->count += count;
    builder->bytes += count * width;
    switch (vector->type->layout) {
    case NH_LAYOUT_STRING: return keep_text(builder, vector, first, err);
    case NH_LAYOUT_SPAN: return keep_elements(builder, self, source, first, err);
    default: return append_children(builder, self, source, slots, count, err);
    }
}

static nh_status append_rows(nh_builder *builder, column *self, const nh_vector *source, const uint32_t *rows,
                             size_t count, nh_error *err) {
    if (source->encoding == NH_FLAT)
        return append_slots(builder, self, source, rows, count, err);
    uint32_t *slots;
    NH_TAKE(&builder->scratch, slots, count, err);
    for (size_t i = 0; i < count; i++)
        slots[i] = (uint32_t)nh_vector_slot(source, rows ? rows[i] : i);
    return append_slots(builder, self, source, slots, count, err);
}

nh_status nh_builder_append(nh_builder *builder, const nh_batch *batch, const uint32_t *rows, size_t count,
                            nh_error *err) {
    assert(batch->column_count == builder->batch.column_count);
    for (size_t i = 0; i < batch->column_count; i++) {
        nh_arena_reset(&builder->scratch);
        NH_TRY(append_rows(builder, &builder->columns[i], &batch->columns[i], rows, count, err));
    }
    builder->batch.row_count += count;
    return NH_OK;
}

const nh_batch *nh_builder_batch(const nh_builder *builder) { return &builder->batch; }
size_t nh_builder_bytes(const nh_builder *builder) { return builder->bytes; }

static void clear_vectors(nh_vector *vectors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        vectors[i].count = 0;
        vectors[i].validity = NULL;
        clear_vectors(vectors[i].children, vectors[i].type->field_count);
    }
}

void nh_builder_clear(nh_builder *builder) {
    clear_vectors(builder->batch.columns, builder->batch.column_count);
    builder->batch.row_count = builder->bytes = 0;
    nh_arena_reset(&builder->text);
}
