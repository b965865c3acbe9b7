/* files_bundled.h: fetches the small files of a task many to an errand, since a message costs more than each of them.
 */
#pragma once
#include "worker/service/files_relayed.h"

enum { NH_MAX_BUNDLED_FILE_BYTES = 64 << 10 };

/* The whole files of the splits [first, end), one after another. */
typedef struct {
    size_t first, end, size;
} nh_bundle;

/* Start with the first three set. */
typedef struct {
    nh_errand_channel *channel;
    const nh_dataset *dataset;
    const nh_task_spec *spec;
    nh_bundle held, coming;
    nh_pending *call; /* For the one that is coming. */
    nh_slice bytes;   /* Of the one that is held; NULL data if it failed. */
    nh_message answer;
    nh_bytes room;
} nh_bundler;

/* Splits are to be asked for in order. False if the file is large or anything fails: an errand of its own then tells
 * which file is to blame. */
bool nh_bundler_open(nh_bundler *self, size_t split, nh_source **out);
void nh_bundler_free(nh_bundler *self);
