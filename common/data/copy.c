/* copy.c: deep copies. Measuring and copying walk the same runs of rows, so neither needs scratch memory. */
#include "data/gather.h"

/* What the copy of one column will hold. */
typedef struct {
    size_t rows, text_bytes;
    bool has_nulls;
} extent;

/* The chain of columns from a root down to the one being walked. */
typedef struct path {
    const nh_vector *vector;
    const struct path *parent;
} path;

/* Takes the slots [first, first + count) of the column at the end of a path. */
typedef struct visitor {
    void (*visit)(struct visitor *self, size_t first, size_t count);
    const nh_vector *vector;
} visitor;

typedef struct {
    visitor visitor;
    visitor *child;
} descent;

static void visit_elements(visitor *base, size_t first, size_t count) {
    visitor *child = ((descent *)base)->child;
    const nh_span *spans = base->vector->values;
    size_t start = 0, end = 0; /* Neighbouring spans make one run. */
    for (size_t i = first; i < first + count; i++) {
        if (!nh_valid(base->vector->validity, i) || spans[i].length == 0)
            continue;
        if (spans[i].offset != end) {
            child->visit(child, start, end - start);
            start = end = spans[i].offset;
        }
        end += spans[i].length;
    }
    child->visit(child, start, end - start);
}

/* Visits, in row order, the slots of the column that the root's rows use. */
static void walk(const path *column, visitor *target) {
    const nh_vector *vector = column->vector;
    if (column->parent && column->parent->vector->type->kind == NH_STRUCT) {
        walk(column->parent, target);
    } else if (column->parent) {
        descent lists = {{visit_elements, column->parent->vector}, target};
        walk(column->parent, &lists.visitor);
    } else if (vector->encoding == NH_FLAT) {
        target->visit(target, 0, vector->count);
    } else {
        for (size_t row = 0; row < vector->count; row++)
            target->visit(target, nh_vector_slot(vector, row), 1);
    }
}

typedef struct {
    visitor visitor;
    extent extent;
} measurer;

static void measure_run(visitor *base, size_t first, size_t count) {
    extent *total = &((measurer *)base)->extent;
    const nh_vector *vector = base->vector;
    total->rows += count;
    for (size_t i = first; vector->validity && !total->has_nulls && i < first + count; i++)
        total->has_nulls = !nh_bit(vector->validity, i);
    if (vector->type->layout != NH_LAYOUT_STRING)
        return;
    const nh_string *strings = vector->values;
    size_t bytes = 0;
    for (size_t i = first; i < first + count; i++)
        bytes += strings[i].length > NH_STRING_INLINE && nh_valid(vector->validity, i) ? strings[i].length : 0;
    total->text_bytes += bytes;
}

static extent measure(const path *column) {
    measurer self = {.visitor = {measure_run, column->vector}};
    walk(column, &self.visitor);
    return self.extent;
}

static size_t copy_bytes(const path *column) {
    const nh_type *type = column->vector->type;
    extent size = measure(column);
    size_t bytes = nh_round_up(size.rows * type->width, 16) + nh_round_up(size.text_bytes, 16) +
                   nh_round_up(size.has_nulls ? nh_bitmap_words(size.rows) * sizeof(uint64_t) : 0, 16) +
                   nh_round_up(type->field_count * sizeof(nh_vector), 16);
    for (size_t i = 0; i < type->field_count; i++)
        bytes += copy_bytes(&(path){&column->vector->children[i], column});
    return bytes;
}

size_t nh_vector_copy_bytes(const nh_vector *source) { return copy_bytes(&(path){source, NULL}); }

typedef struct {
    visitor visitor;
    nh_vector *out;
    size_t rows;
} copier;

static void copy_run(visitor *base, size_t first, size_t count) {
    copier *self = (copier *)base;
    size_t width = base->vector->type->width;
    if (width > 0 && count > 0)
        memcpy((char *)self->out->values + self->rows * width, (char *)base->vector->values + first * width,
               count * width);
    for (size_t i = 0; self->out->validity && i < count; i++) {
        size_t row = self->rows + i;
        self->out->validity[row / 64] |= (uint64_t)nh_bit(base->vector->validity, first + i) << (row % 64);
    }
    self->rows += count;
}

/* Null values become zero, so that they point at nothing and equal rows give equal bytes. */
static void clear_nulls(nh_vector *vector) {
    size_t width = vector->type->width;
    for (size_t first = 0; first < vector->count; first += 64) {
        uint64_t nulls = ~vector->validity[first / 64] & UINT64_MAX >> (64 - nh_min(64, vector->count - first));
        for (; nulls; nulls &= nulls - 1)
            memset((char *)vector->values + (first + __builtin_ctzll(nulls)) * width, 0, width);
    }
}

static nh_status renumber_spans(nh_vector *vector, nh_error *err) {
    nh_span *spans = vector->values;
    size_t next = 0;
    for (size_t i = 0; i < vector->count; i++) {
        spans[i].offset = (uint32_t)next;
        next += spans[i].length;
    }
    return nh_check_elements(next, err);
}

static nh_status copy_column(nh_arena *arena, const path *column, nh_vector *out, nh_error *err) {
    const nh_type *type = column->vector->type;
    extent size = measure(column);
    *out = (nh_vector){.type = type, .count = size.rows};
    out->values = nh_arena_take_array(arena, size.rows, type->width, false);
    NH_TRY(nh_check_allocated(out->values, err));
    if (size.has_nulls)
        NH_NEW(arena, out->validity, nh_bitmap_words(size.rows), err);
    copier self = {.visitor = {copy_run, column->vector}, .out = out};
    walk(column, &self.visitor);
    if (size.has_nulls)
        clear_nulls(out);
    if (size.text_bytes > 0) {
        char *text;
        NH_TAKE(arena, text, size.text_bytes, err);
        nh_strings_move(out->values, out->count, text);
    }
    if (type->layout == NH_LAYOUT_SPAN)
        NH_TRY(renumber_spans(out, err));
    if (type->field_count > 0)
        NH_TAKE(arena, out->children, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++)
        NH_TRY(copy_column(arena, &(path){&column->vector->children[i], column}, &out->children[i], err));
    return NH_OK;
}

nh_status nh_vector_copy(nh_arena *arena, const nh_vector *source, nh_vector *out, nh_error *err) {
    nh_vector result;
    NH_TRY(copy_column(arena, &(path){source, NULL}, &result, err));
    *out = result;
    return NH_OK;
}
