/* separate_keys.c: a warehouse has no statistics on a parameter, and guesses 200 different values in each column. For
 * a key that is far too few, so it hashes or sorts the table instead of the side. For a label it is too many, so it
 * sorts to group. The side is therefore sent in two parts, which are joined on a code: its keys as literals, which are
 * taken to be unique, and the different values of its other columns, which can be counted. */
#include "data/compare.h"
#include "data/gather.h"
#include "pushdown/placer.h"

enum { GUESSED_VALUES = 200 };
enum { KEYS, REST };

typedef struct {
    nh_column *columns; /* The last is the code. */
    size_t *positions;  /* Of the others in the side. */
    size_t count;       /* Without the code. */
    nh_chunk_list chunks;
} part;

typedef struct {
    const nh_vector *columns;
    size_t row;
    int32_t code;
} first_use;

typedef struct {
    nh_placer *placer;
    nh_arena *scratch;
    nh_map used; /* The columns that the join compares. */
    part parts[2];
    bool compares_exactly; /* Rows of the rest that compare equal are the same, as 0.0 and -0.0 are not. */
    nh_map first_uses;     /* By the hash of the rest. */
    int32_t code_count;
    nh_status status;
} separation;

static void use_column(separation *self, nh_column_id id) {
    if (self->status == NH_OK)
        self->status = nh_map_put(self->scratch, &self->used, id, self, self->placer->err);
}

static void note_column(void *self, const nh_expr *column) { use_column(self, column->column.id); }

static nh_status divide_columns(separation *self, const nh_join *join, nh_columns all) {
    if (join->condition)
        nh_expr_visit_columns(join->condition, note_column, self);
    for (size_t i = 0; i < join->key_count; i++) {
        use_column(self, join->keys[i].left);
        use_column(self, join->keys[i].right);
    }
    for (part *half = self->parts; half <= &self->parts[REST]; half++) {
        NH_TAKE(self->scratch, half->columns, all.count + 1, self->placer->err);
        NH_TAKE(self->scratch, half->positions, all.count, self->placer->err);
        for (size_t i = 0; i < all.count; i++) {
            if (!nh_map_get(&self->used, all.items[i].id) == (half == self->parts))
                continue;
            half->columns[half->count] = all.items[i];
            half->positions[half->count++] = i;
        }
        half->columns[half->count] =
            (nh_column){nh_planner_new_id(self->placer->request->planner), "code", nh_type_of(NH_INT32)};
    }
    self->compares_exactly = true;
    for (const nh_column *column = self->parts[REST].columns;
         column < self->parts[REST].columns + self->parts[REST].count; column++)
        self->compares_exactly &=
            !nh_type_is_float(column->type) && !nh_type_is_nested(column->type) && nh_type_is_orderable(column->type);
    return self->status;
}

static bool is_same(const first_use *known, const nh_vector *columns, size_t count, size_t row) {
    for (size_t i = 0; i < count; i++)
        if (nh_compare_rows(&known->columns[i], known->row, &columns[i], row) != 0)
            return false;
    return true;
}

/* Fills in the batch's codes, and keeps just the rows whose codes are new. */
static nh_status encode(separation *self, nh_batch *rest) {
    size_t count = self->parts[REST].count, new_count = 0;
    int32_t *codes = (int32_t *)rest->columns[count].values;
    uint64_t *hashes;
    uint32_t *new_rows;
    NH_NEW(self->scratch, hashes, rest->row_count, self->placer->err);
    NH_TAKE(self->scratch, new_rows, rest->row_count, self->placer->err);
    if (self->compares_exactly)
        nh_hash_rows(rest->columns, count, hashes);
    for (size_t row = 0; row < rest->row_count; row++) {
        first_use *first = self->compares_exactly ? nh_map_get(&self->first_uses, hashes[row]) : NULL;
        if (!first || !is_same(first, rest->columns, count, row)) {
            NH_TAKE(self->scratch, first, 1, self->placer->err);
            *first = (first_use){rest->columns, row, self->code_count++};
            NH_TRY(nh_map_put(self->scratch, &self->first_uses, hashes[row], first, self->placer->err));
            new_rows[new_count++] = (uint32_t)row;
        }
        codes[row] = first->code;
    }
    nh_batch all = *rest;
    return nh_batch_gather(self->scratch, &all, new_rows, new_count, rest, self->placer->err);
}

static nh_status divide_rows(separation *self, const nh_batch *batch) {
    nh_batch halves[2];
    nh_vector codes;
    NH_TRY(nh_vector_new(self->scratch, nh_type_of(NH_INT32), batch->row_count, &codes, self->placer->err));
    for (size_t half = KEYS; half <= REST; half++) {
        const part *own = &self->parts[half];
        NH_TRY(nh_batch_new(self->scratch, own->count + 1, batch->row_count, &halves[half], self->placer->err));
        for (size_t i = 0; i < own->count; i++)
            halves[half].columns[i] = batch->columns[own->positions[i]];
        halves[half].columns[own->count] = codes;
    }
    NH_TRY(encode(self, &halves[REST]));
    NH_TRY(nh_chunk_list_add_copy(&self->parts[KEYS].chunks, &halves[KEYS], self->placer->err));
    return halves[REST].row_count == 0
               ? NH_OK
               : nh_chunk_list_add_copy(&self->parts[REST].chunks, &halves[REST], self->placer->err);
}

static nh_status as_literals(nh_placer *placer, const nh_plan **values) {
    nh_plan draft = **values;
    draft.values.as_literals = true;
    return nh_plan_make(placer->request->planner, &draft, values, placer->err);
}

static nh_status separate(separation *self, const nh_join *join, const nh_plan **side) {
    const nh_values *values = &(*side)->values;
    NH_TRY(divide_columns(self, join, values->columns));
    if (self->parts[KEYS].count == 0)
        return NH_OK;
    if (self->parts[REST].count == 0)
        return as_literals(self->placer, side);
    for (size_t i = 0; i < values->chunk_count; i++)
        NH_TRY(divide_rows(self, nh_chunk_batch(values->chunks[i])));
    const nh_plan *inputs[2];
    nh_column_id codes[2];
    for (size_t half = KEYS; half <= REST; half++) {
        const part *own = &self->parts[half];
        NH_TRY(
            nh_values_of_chunks(self->placer, (nh_columns){own->columns, own->count + 1}, own->chunks, &inputs[half]));
        codes[half] = own->columns[own->count].id;
    }
    NH_TRY(as_literals(self->placer, &inputs[KEYS]));
    /* Every code matches, but only a left join is expected to keep every row. */
    nh_plan draft = {
        .kind = NH_PLAN_JOIN,
        .inputs = inputs,
        .input_count = 2,
        .join = {.kind = NH_JOIN_LEFT, .keys = &(nh_join_key){codes[KEYS], codes[REST], false}, .key_count = 1}};
    return nh_plan_make(self->placer->request->planner, &draft, side, self->placer->err);
}

static nh_status separate_side(nh_optimizer *optimizer, NH_UNUSED const void *needs, NH_UNUSED size_t position,
                               const nh_plan *node, const nh_plan *const *inputs, const nh_plan **out, nh_error *err) {
    nh_placer *placer = nh_placer_of(optimizer);
    size_t local = node->kind == NH_PLAN_JOIN && inputs[1]->kind == NH_PLAN_VALUES;
    if (node->kind != NH_PLAN_JOIN || inputs[local]->kind != NH_PLAN_VALUES)
        return nh_plan_with_inputs(optimizer->planner, node, inputs, out, err);
    const nh_plan *changed[] = {inputs[0], inputs[1]};
    nh_site *side, *other;
    NH_TRY(nh_site_of(placer, node->inputs[local], &side));
    NH_TRY(nh_site_of(placer, node->inputs[!local], &other));
    if (side->local_rows > GUESSED_VALUES && nh_keys_are_worth_listing(side, other)) {
        separation self = {.placer = placer, .scratch = &optimizer->scratch};
        nh_status status = separate(&self, &node->join, &changed[local]);
        nh_chunk_list_free(&self.parts[KEYS].chunks);
        nh_chunk_list_free(&self.parts[REST].chunks);
        NH_TRY(status);
    }
    return nh_plan_with_inputs(optimizer->planner, node, changed, out, err);
}

nh_status nh_separate_keys(nh_placer *placer, nh_sql_writer *writer, const nh_plan **query) {
    /* This may be called from within another pass. */
    nh_optimizer outer = placer->optimizer;
    const nh_plan *separated = *query;
    placer->optimizer.scratch = nh_arena_empty(NULL);
    nh_status status = nh_run_pass(&placer->optimizer, &(nh_pass){.rewrite = separate_side}, placer->arena, &separated,
                                   1, placer->err);
    nh_arena_free(&placer->optimizer.scratch);
    placer->optimizer = outer;
    NH_TRY(status);
    /* One more step may be too many for a query. */
    if (nh_sql_check(writer, separated, placer->err) == NH_OK)
        *query = separated;
    return NH_OK;
}
