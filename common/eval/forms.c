/* forms.c: AND, OR, CASE and their kin, whose later arguments count only for the rows that the earlier ones left
 * open. A set of rows is a byte for each row, 0 or 1, so that sets combine in vectorised loops. */
#include "data/gather.h"
#include "eval/program.h"

static nh_status run_program(const nh_operand *operand, nh_arena *scratch, const nh_batch *input, nh_vector *out,
                             nh_error *err) {
    nh_batch result;
    NH_TRY(nh_program_run(operand->program, scratch, input, &result, err));
    *out = result.columns[0];
    return out->encoding == NH_DICTIONARY ? nh_vector_flatten(scratch, out, out, err) : NH_OK;
}

static nh_status run_whole(const nh_operand *operand, const nh_frame *frame, nh_vector *out, nh_error *err) {
    const nh_program *program = operand->program;
    for (size_t i = 0; i < program->loan_count; i++)
        program->registers[program->loans[i].target] = frame->registers[program->loans[i].source];
    return run_program(operand, frame->scratch, frame->input, out, err);
}

static nh_status run_on_rows(const nh_operand *operand, const nh_frame *frame, const uint32_t *rows, size_t count,
                             nh_vector *out, nh_error *err) {
    const nh_batch *input = frame->input;
    nh_batch picked;
    NH_TRY(nh_batch_new(frame->scratch, input->column_count, count, &picked, err));
    for (size_t i = 0; i < operand->program->used_count; i++) {
        size_t position = operand->program->used_columns[i];
        if (!picked.columns[position].type)
            NH_TRY(nh_vector_gather(frame->scratch, &input->columns[position], rows, count, &picked.columns[position],
                                    err));
    }
    for (size_t i = 0; i < operand->program->loan_count; i++) {
        nh_loan loan = operand->program->loans[i];
        NH_TRY(nh_vector_gather(frame->scratch, &frame->registers[loan.source], rows, count,
                                &operand->program->registers[loan.target], err));
    }
    NH_TRY(run_program(operand, frame->scratch, &picked, out, err));
    uint32_t *places;
    NH_NEW(frame->scratch, places, input->row_count, err);
    for (size_t i = 0; i < count; i++)
        places[rows[i]] = (uint32_t)i;
    return nh_vector_gather(frame->scratch, out, places, input->row_count, out, err);
}

/* Gives a flat or constant value for every row of the batch, but only the wanted rows mean anything. */
static nh_status run_operand(const nh_operand *operand, const nh_frame *frame, uint8_t *wanted, nh_vector *out,
                             nh_error *err) {
    size_t row_count = frame->input->row_count;
    if (!operand->program) {
        *out = frame->registers[operand->source];
        return NH_OK;
    }
    if (!memchr(wanted, 1, row_count)) {
        NH_TRY(nh_vector_null(frame->scratch, operand->type, out, err));
        out->count = row_count;
        return NH_OK;
    }
    if (!memchr(wanted, 0, row_count))
        return run_whole(operand, frame, out, err);
    /* If this fails, the run on the wanted rows decides whether the error is real. */
    if (operand->is_cheap && run_whole(operand, frame, out, err) == NH_OK)
        return NH_OK;
    uint32_t *rows;
    NH_TAKE(frame->scratch, rows, row_count, err);
    size_t count = nh_select_true(&(nh_vector){.count = row_count, .values = wanted}, rows);
    return run_on_rows(operand, frame, rows, count, out, err);
}

/* With room to be written eight rows at a time. */
static nh_status new_set(const nh_frame *frame, bool full, uint8_t **out, nh_error *err) {
    size_t size = nh_round_up(frame->input->row_count, 8);
    NH_TAKE(frame->scratch, *out, size, err);
    memset(*out, full, size);
    return NH_OK;
}

static void find_equal(const nh_vector *booleans, uint8_t value, uint8_t *restrict set) {
    const uint8_t *restrict values = booleans->values;
    nh_vector_find_present(booleans, set);
    if (booleans->encoding == NH_CONSTANT) {
        memset(set, set[0] && values[0] == value, booleans->count);
        return;
    }
    for (size_t i = 0, count = booleans->count; i < count; i++)
        set[i] &= values[i] == value;
}

/* Narrows `found` to the open rows, and closes those. */
static void close_rows(uint8_t *restrict open, uint8_t *restrict found, size_t count) {
    for (size_t i = 0; i < count; i++) {
        found[i] &= open[i];
        open[i] ^= found[i];
    }
}

/* Rows that no argument decided are null if one of them was. */
static nh_status mark_unknown(const nh_step *step, const nh_frame *frame, const uint8_t *open, nh_vector *out,
                              nh_error *err) {
    for (size_t i = 0; i < step->expr->arg_count; i++) {
        const nh_vector *arg = &step->args[i];
        if (!arg->validity)
            continue;
        if (!out->validity)
            NH_TRY(nh_vector_own_validity(frame->scratch, out, err));
        for (size_t first = 0; first < out->count; first += 64) {
            uint64_t nulls = arg->encoding == NH_FLAT ? ~arg->validity[first / 64] : (arg->validity[0] & 1) - 1;
            out->validity[first / 64] &= ~(nulls & nh_pack_booleans(open + first));
        }
    }
    return NH_OK;
}

/* One `deciding` value settles the answer: false for AND, true for OR. */
static nh_status run_connective(nh_step *step, const nh_frame *frame, uint8_t deciding, nh_vector *out, nh_error *err) {
    size_t count = frame->input->row_count;
    uint8_t *open, *found;
    NH_TRY(new_set(frame, true, &open, err));
    NH_TRY(new_set(frame, false, &found, err));
    for (size_t i = 0; i < step->expr->arg_count; i++) {
        NH_TRY(run_operand(&step->operands[i], frame, open, &step->args[i], err));
        find_equal(&step->args[i], deciding, found);
        close_rows(open, found, count);
    }
    *out = (nh_vector){.type = step->expr->type, .count = count, .values = open};
    NH_TRY(mark_unknown(step, frame, open, out, err));
    for (size_t i = 0; deciding && i < count; i++)
        open[i] ^= 1;
    return NH_OK;
}

static nh_status run_and(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    return run_connective(step, frame, false, out, err);
}

static nh_status run_or(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    return run_connective(step, frame, true, out, err);
}

/* Which of the step's values each row takes. They are kept in step->args. */
typedef struct {
    uint8_t *open, *found;
    nh_pick *picks;
    uint32_t value_count;
} choice;

static nh_status start_choice(const nh_frame *frame, choice *out, nh_error *err) {
    *out = (choice){0};
    NH_TAKE(frame->scratch, out->picks, frame->input->row_count, err);
    for (size_t i = 0; i < frame->input->row_count; i++)
        out->picks[i] = (nh_pick){0, (uint32_t)i};
    NH_TRY(new_set(frame, true, &out->open, err));
    return new_set(frame, false, &out->found, err);
}

/* The rows found take the value just computed, and those still open move on to the next. */
static void pass_on(choice *self, size_t count) {
    close_rows(self->open, self->found, count);
    for (size_t i = 0; i < count; i++)
        self->picks[i].source += self->open[i];
}

static nh_status finish_choice(nh_step *step, const nh_frame *frame, const nh_operand *last, choice *self,
                               nh_vector *out, nh_error *err) {
    nh_vector *value = &step->args[self->value_count];
    NH_TRY(last ? run_operand(last, frame, self->open, value, err)
                : nh_vector_null(frame->scratch, step->expr->type, value, err));
    return nh_vector_interleave(frame->scratch, step->args, self->value_count + 1, self->picks, frame->input->row_count,
                                out, err);
}

static nh_status run_case(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    size_t arg_count = step->expr->arg_count;
    choice self;
    NH_TRY(start_choice(frame, &self, err));
    for (size_t i = 0; i + 1 < arg_count; i += 2) {
        nh_vector condition;
        NH_TRY(run_operand(&step->operands[i], frame, self.open, &condition, err));
        find_equal(&condition, true, self.found);
        pass_on(&self, frame->input->row_count);
        NH_TRY(run_operand(&step->operands[i + 1], frame, self.found, &step->args[self.value_count++], err));
    }
    return finish_choice(step, frame, arg_count % 2 ? &step->operands[arg_count - 1] : NULL, &self, out, err);
}

static nh_status run_coalesce(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    *out = frame->registers[step->operands[0].source];
    if (!nh_vector_has_nulls(out))
        return NH_OK;
    size_t last = step->expr->arg_count - 1;
    choice self;
    NH_TRY(start_choice(frame, &self, err));
    for (size_t i = 0; i < last; i++) {
        NH_TRY(run_operand(&step->operands[i], frame, self.open, &step->args[self.value_count++], err));
        nh_vector_find_present(&step->args[i], self.found);
        pass_on(&self, frame->input->row_count);
    }
    return finish_choice(step, frame, &step->operands[last], &self, out, err);
}

static nh_status run_nvl2(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    choice self;
    NH_TRY(start_choice(frame, &self, err));
    nh_vector_find_present(&frame->registers[step->operands[0].source], self.found);
    pass_on(&self, frame->input->row_count);
    NH_TRY(run_operand(&step->operands[1], frame, self.found, &step->args[self.value_count++], err));
    return finish_choice(step, frame, &step->operands[2], &self, out, err);
}

static nh_status run_pick(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    uint8_t *wanted;
    NH_TRY(new_set(frame, false, &wanted, err));
    step->args[0] = frame->registers[step->operands[0].source];
    const int32_t *positions = step->args[0].values;
    size_t stride = step->args[0].encoding != NH_CONSTANT;
    for (size_t i = 1; i < step->expr->arg_count; i++) {
        nh_vector_find_present(&step->args[0], wanted);
        for (size_t row = 0, count = frame->input->row_count; row < count; row++)
            wanted[row] &= (size_t)positions[row * stride] == i;
        NH_TRY(run_operand(&step->operands[i], frame, wanted, &step->args[i], err));
    }
    return nh_run_on_args(step, frame, out, err);
}

static nh_status run_unless(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err) {
    uint8_t *open, *found;
    NH_TRY(new_set(frame, true, &open, err));
    NH_TRY(new_set(frame, false, &found, err));
    step->args[0] = frame->registers[step->operands[0].source];
    find_equal(&step->args[0], true, found);
    close_rows(open, found, frame->input->row_count);
    for (size_t i = 1; i < step->expr->arg_count; i++)
        NH_TRY(run_operand(&step->operands[i], frame, open, &step->args[i], err));
    return nh_run_on_args(step, frame, out, err);
}

nh_step_runner nh_form_runner(nh_form form) {
    static const nh_step_runner runners[] = {
        [NH_FORM_AND] = run_and,           [NH_FORM_OR] = run_or,     [NH_FORM_CASE] = run_case,
        [NH_FORM_COALESCE] = run_coalesce, [NH_FORM_NVL2] = run_nvl2, [NH_FORM_PICK] = run_pick,
        [NH_FORM_UNLESS] = run_unless};
    return runners[form];
}
