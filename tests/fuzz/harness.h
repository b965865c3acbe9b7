/* harness.h: what the libFuzzer targets share. Each runs in a scratch folder, with the arena of files.h. */
#pragma once
#include "../unit/formats/files.h"

/* A target defines both. The bytes end in a zero and padding. */
void fuzz_try(nh_slice bytes);
/* A well-formed input, which now and then takes the place of a mutation; or an empty one, if there are only seeds. */
nh_slice fuzz_sample(uint64_t *seed);

/* Reads the bytes as a file of this name, as a session would. If that works, then any split size gives the same rows.
 */
void fuzz_read_file(const char *format, const char *name, nh_options options, nh_slice bytes);
/* The same for a file that is there already, with a given schema. */
void fuzz_read_as(const char *format, const char *name, nh_options options, const nh_type *schema);
/* The choices whose bits are set in the first bytes. They are copied to `chosen`. */
nh_options fuzz_choose_options(nh_slice bytes, const nh_option *choices, size_t count, nh_option *chosen);
/* Reads every value, so that a view or span that points outside its data is seen. */
void fuzz_check_rows(const nh_batch *rows);
