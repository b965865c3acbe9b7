/* radix.h: a stable sort of rows by their sort keys. Each row carries one word of its key, so that most of the work
 * reads memory in sequence; the rest of a key is looked at only among rows whose words tie. */
#pragma once
#include "data/sort_key.h"

typedef struct {
    uint64_t word;
    uint32_t row;
    uint32_t tail; /* Where the key's bytes after the first word are, behind their size; zero if there are none. */
} nh_radix_entry;

/* Start as {.budget = ...}. */
typedef struct {
    nh_budget *budget;
    nh_radix_entry *entries;
    size_t count, capacity;
    char *tails;
    size_t tail_bytes, tail_capacity;
} nh_radix;

/* Adds a row for each key, numbered on from those before. */
NH_MUST_USE nh_status nh_radix_add(nh_radix *radix, const nh_slice *keys, size_t count, nh_error *err);
/* Orders the entries, and spoils their words: clear before adding more. */
NH_MUST_USE nh_status nh_radix_sort(nh_radix *radix, nh_error *err);
/* The most that the rows so far can make it hold, while sorting too. */
size_t nh_radix_peak_bytes(const nh_radix *radix);
void nh_radix_clear(nh_radix *radix); /* Keeps the memory. */
void nh_radix_free(nh_radix *radix);  /* Leaves it empty and usable. */
