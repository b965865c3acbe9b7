/* sources.c: relations that have no input. */
#include "data/builder.h"
#include "formats/folder_keys.h"
#include "query/bind/subquery.h"

/* As in Spark, a key replaces the files' column of its name: in that column's place, unless a schema was given. */
static nh_status merge_keys(nh_binder *b, const nh_dataset *dataset, bool keeps_places, const nh_plan **plan) {
    size_t field_count = dataset->schema->field_count, key_count = nh_key_count(dataset), count = 0;
    bool is_placed[NH_MAX_FOLDER_KEYS] = {0};
    const nh_expr **columns;
    NH_TAKE(&b->scratch, columns, field_count + key_count, b->err);
    for (size_t i = 0; i < field_count; i++) {
        size_t key = nh_find_field_named(dataset->keys.schema, dataset->schema->fields[i].name);
        if (key < key_count && (!keeps_places || is_placed[key]))
            continue;
        if (key < key_count)
            is_placed[key] = true;
        NH_TRY(nh_plan_column(b->planner, *plan, key < key_count ? field_count + key : i, &columns[count++], b->err));
    }
    for (size_t key = 0; key < key_count; key++)
        if (!is_placed[key])
            NH_TRY(nh_plan_column(b->planner, *plan, field_count + key, &columns[count++], b->err));
    return count < field_count + key_count ? nh_project_onto(b, (nh_exprs){columns, count}, false, plan) : NH_OK;
}

nh_status nh_bind_read(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    const nh_dataset *dataset;
    const nh_plan *plan;
    NH_TRY(nh_dataset_of(b, relation, &dataset));
    NH_TRY(nh_plan_make(b->planner, &(nh_plan){.kind = NH_PLAN_SCAN, .scan = {.dataset = *dataset}}, &plan, b->err));
    if (dataset->keys.schema)
        NH_TRY(merge_keys(b, dataset, !relation->read.schema, &plan));
    return nh_scope_like(b, NULL, plan, out);
}

static nh_status bind_chunks(nh_binder *b, nh_chunks chunks, nh_scope *out) {
    nh_values values = {.schema = chunks.schema, .chunks = chunks.items, .chunk_count = chunks.count};
    return nh_scope_of_leaf(b, &(nh_plan){.kind = NH_PLAN_VALUES, .values = values}, out);
}

nh_status nh_bind_chunks(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    return bind_chunks(b, relation->chunks, out);
}

nh_status nh_bind_given(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    const nh_type *schema = relation->kind == NH_RELATION_GIVEN ? relation->chunks.schema : relation->disk_cache.schema;
    NH_TRY(bind_chunks(b, (nh_chunks){.schema = schema}, out));
    return nh_stand_for(b, relation, &out->plan);
}

nh_status nh_bind_stored(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    return nh_scope_of_leaf(b, &(nh_plan){.kind = NH_PLAN_TABLE, .table = {.table = relation->stored->table}}, out);
}

static nh_status find_definition(nh_binder *b, const nh_relation *table, const nh_scope **out) {
    if (!table->cte.definition)
        return nh_view_of(b, table, out);
    nh_outer *outer = b->outer;
    for (unsigned i = 0; outer && i < table->cte.levels_up; i++)
        outer = outer->parent;
    return nh_need(b, table->cte.definition, outer, out);
}

nh_status nh_bind_table(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    const nh_scope *definition;
    NH_TRY(find_definition(b, relation, &definition));
    if (!definition)
        return nh_fail_at(b->err, relation->place, "TABLE_OR_VIEW_NOT_FOUND",
                          "there is no table \"%s\"; to read a file, put its path in single quotes",
                          nh_dotted_name(b, relation->names));
    nh_relation alias = {.names = relation->names};
    const nh_relation *found = nh_view_found(b, relation);
    if (found && found->kind == NH_RELATION_STORED && found->stored->table->name.count > alias.names.count) {
        nh_table_name name = found->stored->table->name;
        /* A view of a JDBC read has a name of its own. */
        if (nh_names_equal(name.parts[name.count - 1], alias.names.items[alias.names.count - 1]))
            alias.names = (nh_names){name.parts, name.count};
    }
    NH_TRY(nh_bind_alias(b, &alias, definition, out));
    out->broadcast = definition->broadcast;
    return NH_OK;
}

/* Unlike an operator, VALUES does not read a string as another type. */
static nh_status widen_column(nh_binder *b, nh_place place, const nh_type *cell, const nh_type **column) {
    const nh_type *common, *before = *column;
    NH_TRY(nh_common_type(before, cell, &common, b->err));
    bool reads_string = before->kind == NH_STRING || cell->kind == NH_STRING;
    if (!common || (reads_string && common->kind != NH_STRING))
        return nh_fail_at(b->err, place, "INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                          "this is %s, but the values above it are %s", nh_type_label(cell).text,
                          nh_type_label(before).text);
    *column = common;
    return NH_OK;
}

typedef struct {
    const nh_relation *relation;
    const nh_expr **cells;
    const nh_type **types;
    const nh_type *schema;
    nh_builder *builder;
    nh_chunk *chunk;
} inline_table;

static nh_status resolve_cells(nh_binder *b, inline_table *table) {
    nh_terms terms = table->relation->terms;
    size_t width = table->relation->width;
    nh_field *fields;
    NH_TAKE(&b->scratch, table->cells, terms.count, b->err);
    NH_TAKE(&b->scratch, table->types, width, b->err);
    NH_TAKE(&b->scratch, fields, width, b->err);
    for (size_t column = 0; column < width; column++) {
        table->types[column] = nh_type_of(NH_NULL);
        for (size_t i = column; i < terms.count; i += width) {
            NH_TRY(nh_resolve_constant(b, terms.items[i], &table->cells[i]));
            NH_TRY(widen_column(b, terms.items[i]->place, table->cells[i]->type, &table->types[column]));
        }
        bool is_named = column < terms.count && terms.items[column]->kind == NH_TERM_ALIAS;
        fields[column].type = table->types[column];
        fields[column].name =
            is_named ? terms.items[column]->names.items[0] : nh_arena_printf(&b->scratch, "col%zu", column + 1);
        NH_TRY(nh_check_allocated(fields[column].name, b->err));
    }
    return nh_type_struct(fields, width, &table->schema, b->err);
}

static nh_status build_rows(nh_binder *b, inline_table *table) {
    nh_terms terms = table->relation->terms;
    size_t width = table->relation->width;
    nh_batch row;
    NH_TRY(nh_batch_new(&b->scratch, width, 1, &row, b->err));
    if (width == 0)
        return nh_chunk_new(b->scratch.budget, &row, &table->chunk, b->err);
    NH_TRY(nh_builder_new(b->scratch.budget, table->types, width, &table->builder, b->err));
    for (size_t i = 0; i < terms.count; i++) {
        NH_TRY(nh_fold_constant(b, terms.items[i]->place, table->types[i % width], &table->cells[i]));
        row.columns[i % width] = table->cells[i]->literal;
        if (i % width == width - 1)
            NH_TRY(nh_builder_append(table->builder, &row, NULL, 1, b->err));
    }
    return nh_chunk_new(b->scratch.budget, nh_builder_batch(table->builder), &table->chunk, b->err);
}

nh_status nh_bind_values(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    inline_table table = {.relation = relation};
    NH_TRY(resolve_cells(b, &table));
    nh_status status = build_rows(b, &table);
    if (status == NH_OK)
        status = bind_chunks(b, (nh_chunks){table.schema, &table.chunk, 1}, out);
    nh_builder_free(table.builder);
    nh_chunk_release(table.chunk);
    return status;
}

/* range(end), or range(start, end [, step [, partitions]]). */
static nh_status read_bounds(nh_binder *b, nh_terms terms, int64_t *start, int64_t *end, int64_t *step,
                             int64_t *partitions) {
    int64_t *targets[] = {start, end, step, partitions};
    assert(terms.count <= NH_COUNT_OF(targets));
    *start = 0;
    *step = 1;
    for (size_t i = 0; i < terms.count; i++) {
        const nh_expr *value;
        nh_place place = terms.items[i]->place;
        NH_TRY(nh_resolve_constant(b, terms.items[i], &value));
        NH_TRY(nh_fold_constant(b, place, nh_type_of(NH_INT64), &value));
        if (nh_vector_is_null(&value->literal, 0))
            return nh_fail_at(b->err, place, "FAILED_FUNCTION_CALL", "range cannot take a null");
        *targets[terms.count == 1 ? 1 : i] = *(const int64_t *)value->literal.values;
    }
    if (terms.count == NH_COUNT_OF(targets) && (*partitions < 1 || *partitions > NH_MAX_PARTITIONS))
        return nh_fail_at(b->err, terms.items[terms.count - 1]->place, "ILLEGAL_ARGUMENT",
                          "a range has from 1 to %d partitions", NH_MAX_PARTITIONS);
    return NH_OK;
}

/* None of its input's columns comes through, so to what follows it is a source. */
nh_status nh_bind_transform(nh_binder *b, const nh_relation *relation, const nh_scope *input, nh_scope *out) {
    const nh_type *schema = relation->transform.schema;
    nh_column *columns;
    NH_TAKE(&b->scratch, columns, schema->field_count, b->err);
    for (size_t i = 0; i < schema->field_count; i++)
        columns[i] = (nh_column){.name = schema->fields[i].name, .type = schema->fields[i].type};
    nh_transform transform = {relation->names.items[0], relation->transform.guest, {columns, schema->field_count}};
    return nh_scope_of_leaf(b, &(nh_plan){.kind = NH_PLAN_TRANSFORM, .input = input->plan, .transform = transform},
                            out);
}

nh_status nh_bind_range(nh_binder *b, const nh_relation *relation, NH_UNUSED const nh_scope *input, nh_scope *out) {
    int64_t start = relation->range.start, end = relation->range.end, step = relation->range.step, partitions = 0;
    if (relation->terms.count > 0)
        NH_TRY(read_bounds(b, relation->terms, &start, &end, &step, &partitions));
    if (step == 0)
        return nh_fail_at(b->err, relation->place, "FAILED_FUNCTION_CALL", "the step of a range cannot be zero");
    nh_int128 count = ((nh_int128)end - start + step - (step > 0 ? 1 : -1)) / step;
    nh_range range = {start, step, count > 0 ? (uint64_t)count : 0, {.name = "id"}, (size_t)partitions};
    return nh_scope_of_leaf(b, &(nh_plan){.kind = NH_PLAN_RANGE, .range = range}, out);
}
