/* program.h: the inside of a compiled program. Private to this library.
 * Step i leaves its result in register i, and uses only the registers before it. */
#pragma once
#include "eval/eval.h"
#include "functions/lambda.h"

typedef struct nh_step nh_step;

/* One batch on its way through a program. */
typedef struct {
    nh_arena *scratch;
    const nh_batch *input;
    nh_vector *registers;
} nh_frame;

typedef nh_status (*nh_step_runner)(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err);

/* An argument is computed either beforehand, for every row, or by a program of its own, for the rows that need it. */
typedef struct {
    const nh_type *type;
    size_t source;       /* The register, if there is no program. */
    nh_program *program; /* Reads the same batch. */
    bool is_cheap;       /* Running it on every row costs less than picking rows, and nobody can tell. */
} nh_operand;

/* A lambda, with the values that it uses from outside. Its body reads a batch of the parameters and then these. */
typedef struct {
    nh_lambda lambda;
    nh_program *body;
    size_t *captures; /* Registers of the program around it. */
    size_t capture_count;
    const nh_vector *registers;
} nh_closure;

struct nh_step {
    nh_step_runner run;
    const nh_expr *expr;
    size_t position; /* Of a column, in the input. */
    nh_operand *operands;
    nh_vector *args; /* Room for the operands' values. */
    nh_call call;
    nh_closure *closure;
};

/* An output that is just a column needs no step. */
typedef struct {
    uint32_t source; /* A register, or a position in the input. */
    bool is_input;
} nh_program_output;

/* A value that an operand's program takes from the program around it, so as not to compute it again. */
typedef struct {
    size_t source, target; /* Registers. */
} nh_loan;

struct nh_program {
    nh_step *steps;
    size_t step_count;
    nh_vector *registers;
    nh_program_output *outputs;
    size_t output_count;
    size_t *used_columns; /* Positions in the input, those of operands' programs included; some may repeat. */
    size_t used_count;
    nh_loan *loans;
    size_t loan_count;
};

/* Calls the step's kernel on step->args. */
nh_status nh_run_on_args(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err);
/* The step for a lambda. */
nh_status nh_run_closure(nh_step *step, const nh_frame *frame, nh_vector *out, nh_error *err);
/* The step for a function that skips arguments. */
nh_step_runner nh_form_runner(nh_form form);
