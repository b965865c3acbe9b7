/* field.c: see field.h. */
#include "formats/parquet/read/field.h"
#include "data/gather.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/read/match.h"

static nh_status bind(const nh_pq_file *file, nh_pq_field_reader *top, nh_pq_field_reader *field, nh_error *err);

static nh_status bind_leaf(const nh_pq_file *file, nh_pq_field_reader *top, nh_pq_field_reader *field, nh_error *err) {
    const nh_pq_leaf *leaf = &field->node->leaf;
    nh_pq_conversion conversion = {field->node, field->type,
                                   leaf->physical == NH_PQ_INT96 ? file->int96_calendar : file->calendar};
    NH_TRY(nh_pq_column_open(file->arena, file->source, file->footer, conversion, &field->guide, err));
    NH_PUSH(file->arena, top->columns, top->column_count, field->guide, err);
    return NH_OK;
}

static nh_status bind_child(const nh_pq_file *file, nh_pq_field_reader *top, nh_pq_field_reader *parent,
                            const nh_pq_node *node, const nh_type *type, nh_error *err) {
    nh_pq_field_reader *child = &parent->children[parent->child_count++];
    *child = (nh_pq_field_reader){.type = type, .node = node};
    NH_TRY(bind(file, top, child, err));
    parent->guide = parent->guide ? parent->guide : child->guide;
    return NH_OK;
}

static bool is_gap(nh_field field) {
    return field.type == nh_pq_gap().type && strcmp(field.name, nh_pq_gap().name) == 0;
}

/* If the file has none of the wanted fields, one that it does have still tells which values are null. */
static nh_status bind_children(const nh_pq_file *file, nh_pq_field_reader *top, nh_pq_field_reader *field,
                               nh_error *err) {
    const nh_pq_node *stored = field->node->children;
    const nh_type *type = field->type;
    size_t *positions;
    NH_TRY(nh_pq_pair_fields(file->arena, type, field->node->type, &positions, err));
    NH_TAKE(file->arena, field->children, type->field_count + 1, err);
    for (size_t i = 0; i < type->field_count; i++) {
        bool is_read = positions[i] != NH_PQ_UNPAIRED && !(type->kind == NH_STRUCT && is_gap(type->fields[i]));
        NH_TRY(bind_child(file, top, field, is_read ? &stored[positions[i]] : NULL, type->fields[i].type, err));
    }
    return field->guide ? NH_OK : bind_child(file, top, field, stored, stored->type, err);
}

static nh_status bind(const nh_pq_file *file, nh_pq_field_reader *top, nh_pq_field_reader *field, nh_error *err) {
    const nh_pq_node *node = field->node;
    if (!node)
        return NH_OK;
    if (node->leaf.unsupported)
        return nh_fail(err, "UNSUPPORTED_FEATURE", "%s is not supported", node->leaf.unsupported);
    bool is_nested = nh_type_is_nested(node->type);
    if (is_nested ? node->type->kind != field->type->kind : !nh_pq_can_read_as(node->type, field->type))
        return nh_fail(err, "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                       "it holds %s, which cannot be read as %s", nh_type_label(node->type).text,
                       nh_type_label(field->type).text);
    return is_nested ? bind_children(file, top, field, err) : bind_leaf(file, top, field, err);
}

nh_status nh_pq_field_open(const nh_pq_file *file, const nh_pq_node *node, const nh_type *type, nh_pq_field_reader *out,
                           nh_error *err) {
    *out = (nh_pq_field_reader){.type = type, .node = node};
    return bind(file, out, out, err);
}

/* Returns how many elements the lists have in all. `spans` has room for one more than there are lists. */
static size_t find_spans(nh_pq_entries entries, nh_pq_levels levels, nh_span *spans) {
    uint32_t list_count = 0, element_count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        uint32_t repetition = entries.repetitions[i], definition = entries.definitions[i];
        spans[list_count].offset = element_count;
        list_count += (repetition <= levels.repetition) & (definition >= levels.slot);
        element_count += (repetition <= levels.repetition + 1) & (definition > levels.present);
    }
    spans[list_count].offset = element_count;
    for (size_t i = 0; i < list_count; i++)
        spans[i].length = spans[i + 1].offset - spans[i].offset;
    return element_count;
}

/* The children are read first, because the guide is among their columns. */
static nh_status read_nested(const nh_pq_field_reader *field, nh_arena *scratch, size_t row_count, nh_vector *out,
                             nh_error *err) {
    nh_vector *children;
    NH_TAKE(scratch, children, field->child_count, err);
    for (size_t i = 0; i < field->child_count; i++)
        if (field->children[i].node)
            NH_TRY(nh_pq_field_read(&field->children[i], scratch, row_count, &children[i], err));
    *out = (nh_vector){.type = field->type, .children = children};
    NH_TRY(nh_pq_find_slots(scratch, field->guide->entries, field->node->levels, out, err));
    NH_TRY(nh_check_allocated(out->values = nh_arena_take(scratch, (out->count + 1) * field->type->width), err));
    size_t count = field->type->kind == NH_STRUCT ? out->count
                                                  : find_spans(field->guide->entries, field->node->levels, out->values);
    for (size_t i = 0; i < field->type->field_count; i++) {
        if (!field->children[i].node)
            NH_TRY(nh_vector_nulls(scratch, field->children[i].type, count, &children[i], err));
        NH_TRY(nh_pq_require(children[i].count == count, "the columns of a nested value do not agree", err));
        NH_TRY(nh_vector_flatten(scratch, &children[i], &children[i], err));
    }
    if (field->type->kind == NH_MAP && nh_vector_has_nulls(&children[0]))
        return nh_fail(err, "NULL_MAP_KEY", "a map has a null key");
    return NH_OK;
}

nh_status nh_pq_field_read(const nh_pq_field_reader *field, nh_arena *scratch, size_t row_count, nh_vector *out,
                           nh_error *err) {
    if (field->children)
        return read_nested(field, scratch, row_count, out, err);
    if (field->node)
        return nh_pq_column_read(field->guide, scratch, row_count, out, err);
    NH_TRY(nh_vector_null(scratch, field->type, out, err));
    out->count = row_count;
    return NH_OK;
}
