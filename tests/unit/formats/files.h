/* files.h: a scratch folder to work in, and reading a dataset as the scheduler and the client would. */
#pragma once
#include "formats/format.h"
#include "support/random.h"
#include "support/test.h"

/* Freed after each test. */
extern nh_arena arena;

int enter_folder(void **state);
int leave_folder(void **state);
#define folder_test(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

void put_bytes(const char *path, nh_slice bytes);
static inline void put_file(const char *path, const char *text) { put_bytes(path, nh_slice_of(text)); }

#define NO_OPTIONS ((nh_options){0})
#define OPTIONS(...) ((nh_options){(nh_option[]){__VA_ARGS__}, sizeof((nh_option[]){__VA_ARGS__}) / sizeof(nh_option)})

/* The format and the schema may be NULL. */
nh_status open_dataset(const char *format, const char *path, nh_options options, const nh_type *schema,
                       nh_dataset *out);

typedef struct {
    uint64_t split_bytes; /* Zero is whole files. */
    size_t batch_rows;
    const size_t *columns; /* NULL is all. */
    size_t column_count;
    const nh_zone *zone;
    bool survey;
    size_t wrong_guesses; /* Counted up. */
} reading;

nh_status read_dataset(const nh_dataset *dataset, reading *how, nh_batch *out);
void settle_dataset(nh_dataset *dataset, uint64_t split_bytes);
/* Each row as its values between bars, ended by a semicolon; a null is ~. */
const char *show_rows(const nh_batch *batch);
/* Reads it with both instruction sets and every small split size. */
void assert_rows(const nh_dataset *dataset, const char *expected);
void assert_read_fails(const nh_dataset *dataset, const char *condition, const char *message);

nh_slice write_batch(const char *format, nh_options options, const nh_type *schema, const nh_zone *zone,
                     const nh_batch *batch);
