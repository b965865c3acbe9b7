/* model.h: a toy engine that runs plans and tasks on rows of one number, for the simulated cluster. A sort orders by
 * the number's high bits, so that its ties show; an aggregate with a key gives distinct rows, and one without, a sum.
 * A join matches by those bits, and gives them alone. */
#pragma once
#include "plans.h"

typedef struct {
    uint64_t *items;
    size_t count;
} rows;

void add_rows(rows *target, rows more);

typedef struct {
    rows *chunks;
    size_t chunk_count;
} model_partition;

typedef struct {
    nh_task_report report;
    model_partition *partitions;
    rows written;
} model_output;

/* The input: a record starts wherever a hash of the seed and the place says so. */
typedef struct {
    uint64_t seed;
    unsigned wrong_guess_percent;
    unsigned bad_record_permille;
} model_data;

/* Gives a chunk that an earlier task sent. */
typedef rows model_fetch(const nh_segment *segment, size_t chunk);

model_output model_run_task(const model_data *data, const nh_task_spec *spec, model_fetch *fetch);
/* The rows of a plan that was not cut. Bad records are among them, and set the flag if a scan holds one. */
rows model_answer(const model_data *data, const nh_plan *plan, bool *has_bad_record);
