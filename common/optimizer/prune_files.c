/* prune_files.c: a conjunct that uses only the keys of `key=value` folders has one value for a whole file. So it is
 * computed here, for each file: those where it does not hold leave the scan, and the conjunct leaves the filter. */
#include "data/gather.h"
#include "eval/eval.h"
#include "formats/folder_keys.h"
#include "formats/json/json.h"
#include "optimizer/scan_filters.h"

typedef struct {
    nh_optimizer *optimizer;
    nh_columns keys; /* Those that the scan gives. */
    nh_batch values; /* A row for each file that is left. */
    uint32_t *files; /* Which those are. */
    bool uses_others;
} pruning;

static nh_status start_pruning(pruning *self, const nh_scan *scan, nh_error *err) {
    const nh_dataset *dataset = &scan->dataset;
    nh_arena *scratch = &self->optimizer->scratch;
    size_t first = 0, count = 0, first_key = dataset->schema->field_count;
    for (size_t i = 0; i < scan->columns.count; i++) {
        first += scan->positions[i] < first_key;
        count += scan->positions[i] >= first_key && scan->positions[i] < nh_file_name_position(dataset);
    }
    self->keys = (nh_columns){scan->columns.items + first, count};
    NH_TRY(nh_batch_new(scratch, count, dataset->file_count, &self->values, err));
    for (size_t i = 0; i < count; i++)
        NH_TRY(nh_key_values(scratch, dataset->keys, scan->positions[first + i] - first_key, 0, dataset->file_count,
                             self->optimizer->settings->zone, &self->values.columns[i], err));
    NH_TAKE(scratch, self->files, dataset->file_count, err);
    for (size_t i = 0; i < dataset->file_count; i++)
        self->files[i] = (uint32_t)i;
    return NH_OK;
}

static void note_column(void *context, const nh_expr *column) {
    pruning *self = context;
    self->uses_others |= nh_columns_find(self->keys, column->column.id) == NH_NOT_FOUND;
}

/* A condition on keys alone that holds wherever this one does, or NULL: (k = 1 AND x) OR k = 2 gives k = 1 OR k = 2. */
static nh_status find_implied(pruning *self, const nh_expr *condition, const nh_expr **out, nh_error *err) {
    bool is_or = nh_expr_is_call(condition, "or");
    if (!is_or && !nh_expr_is_call(condition, "and")) {
        self->uses_others = false;
        nh_expr_visit_columns(condition, note_column, self);
        *out = self->uses_others ? NULL : condition;
        return NH_OK;
    }
    nh_conjunction parts = {0};
    bool is_whole = true;
    for (size_t i = 0; i < condition->arg_count; i++) {
        NH_TRY(find_implied(self, condition->args[i], out, err));
        is_whole &= *out == condition->args[i];
        if (*out)
            NH_PUSH(&self->optimizer->scratch, parts.items, parts.count, *out, err);
        else if (is_or)
            return NH_OK;
    }
    *out = condition;
    if (is_whole)
        return NH_OK;
    return is_or ? nh_expr_with_args(self->optimizer->planner, condition, parts.items, out, err)
                 : nh_conjoin(self->optimizer->planner, parts.items, parts.count, out, err);
}

static nh_status keep_files_where(pruning *self, nh_arena *program_arena, const nh_expr *condition, nh_error *err) {
    nh_arena *scratch = &self->optimizer->scratch;
    nh_eval_context context = {.arena = program_arena, .settings = self->optimizer->settings};
    nh_program *program;
    nh_batch result;
    nh_vector holds;
    uint32_t *rows;
    if (self->values.row_count == 0)
        return NH_OK;
    NH_TRY(nh_program_compile(&context, self->keys, &condition, 1, &program, err));
    NH_TRY(nh_program_run(program, program_arena, &self->values, &result, err));
    NH_TRY(nh_vector_flatten(program_arena, result.columns, &holds, err));
    NH_TAKE(program_arena, rows, self->values.row_count, err);
    size_t count = nh_select_true(&holds, rows);
    if (count == self->values.row_count)
        return NH_OK;
    for (size_t i = 0; i < count; i++)
        self->files[i] = self->files[rows[i]];
    return nh_batch_gather(scratch, &self->values, rows, count, &self->values, err);
}

/* A conjunct that raises for some file stays, since no row of that file may ever reach it. */
static nh_status apply_conjunct(pruning *self, const nh_expr *conjunct, nh_conjunction *kept, nh_error *err) {
    const nh_expr *implied;
    NH_TRY(find_implied(self, conjunct, &implied, err));
    nh_arena arena = nh_arena_empty(NULL);
    nh_status status = implied ? keep_files_where(self, &arena, implied, err) : NH_OK;
    nh_arena_free(&arena);
    if (status != NH_OK && nh_error_is(err, "OUT_OF_MEMORY"))
        return NH_FAILED;
    if (status != NH_OK || implied != conjunct)
        NH_PUSH(&self->optimizer->scratch, kept->items, kept->count, conjunct, err);
    return NH_OK;
}

static nh_status narrow_dataset(const pruning *self, nh_dataset *dataset, nh_error *err) {
    size_t count = self->values.row_count, key_count = nh_key_count(dataset);
    nh_file *files;
    const char **values;
    NH_TAKE(self->optimizer->planner->arena, files, count, err);
    NH_TAKE(self->optimizer->planner->arena, values, count * key_count, err);
    for (size_t i = 0; i < count; i++) {
        files[i] = dataset->files[self->files[i]];
        nh_copy(values + i * key_count, dataset->keys.values + self->files[i] * key_count, key_count * sizeof *values);
    }
    dataset->files = files;
    dataset->file_count = count;
    dataset->keys.values = values;
    return NH_OK;
}

/* Types from a sample hold for all the files or not at all, so each file must check the columns that the job uses. */
static bool must_check_types(const nh_scan *scan) {
    return nh_dataset_may_gain_columns(&scan->dataset) || (scan->dataset.provisional && scan->columns.count > 0 &&
                                                           scan->positions[0] < scan->dataset.schema->field_count);
}

nh_status nh_prune_files(nh_optimizer *optimizer, const nh_plan **node, nh_error *err) {
    const nh_plan *scan = nh_filtered_scan(optimizer, *node), *filter = *node;
    if (!scan || !scan->scan.dataset.keys.schema || must_check_types(&scan->scan) || optimizer->for_any_time)
        return NH_OK;
    pruning self = {.optimizer = optimizer};
    nh_conjunction all = {0}, kept = {0};
    NH_TRY(start_pruning(&self, &scan->scan, err));
    NH_TRY(nh_add_conjuncts(optimizer, &all, filter->condition, err));
    for (size_t i = 0; i < all.count; i++)
        NH_TRY(apply_conjunct(&self, all.items[i], &kept, err));
    nh_plan draft = *scan;
    if (kept.count == all.count && self.values.row_count == draft.scan.dataset.file_count)
        return NH_OK;
    NH_TRY(narrow_dataset(&self, &draft.scan.dataset, err));
    NH_TRY(nh_replace_scan(optimizer, filter->input, &draft, node, err));
    return nh_filter_by(optimizer, kept, node, err);
}
