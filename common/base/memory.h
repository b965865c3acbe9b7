/* memory.h: every allocation passes through here, is charged to a budget and can be made to fail by tests. */
#pragma once
#include "base/error.h"
#include <stdatomic.h>

/* Every allocation, from here or from an arena, is followed by this many readable bytes, so that vector loads need no
 * scalar tail. They are not yours to write. */
enum { NH_PADDING = 64 };

/* Counts the bytes that one owner holds; any thread may use it. Charging never fails, because a task must be able to
 * hold one batch however small its limit is. Whatever grows with the input asks nh_budget_fits first, and spills if
 * the answer is no. A budget outlives what is charged to it. NULL means not counted. */
typedef struct nh_budget {
    struct nh_budget *parent; /* Is charged too, for reporting; its limit is kept by how it was shared out. */
    size_t limit;
    atomic_size_t used;
    atomic_size_t peak;
} nh_budget;

void nh_budget_init(nh_budget *budget, nh_budget *parent, size_t limit);
bool nh_budget_fits(const nh_budget *budget, size_t more_bytes);
void nh_budget_charge(nh_budget *budget, size_t bytes);
void nh_budget_refund(nh_budget *budget, size_t bytes);

/* These return 16-byte aligned memory, or NULL. Large blocks are 64-byte aligned and backed by huge pages. */
void *nh_allocate(nh_budget *budget, size_t size);
void *nh_allocate_zeroed(nh_budget *budget, size_t size);
/* Keeps the contents; on failure the old block stays valid. A NULL block is allocated. */
void *nh_reallocate(nh_budget *budget, void *block, size_t size);
void nh_free(void *block); /* Refunds the block's budget; accepts NULL. */
/* Moves the charge for a block to another budget. */
void nh_recharge(void *block, nh_budget *budget);

/* Makes room for `needed` items in a growing array, doubling it. `items` is the address of the array pointer. */
NH_MUST_USE nh_status nh_grow(nh_budget *budget, void *items, size_t *capacity, size_t needed, size_t item_size,
                              nh_error *err);
#define NH_GROW(budget, items, capacity, needed, err)                                                                  \
    NH_TRY(nh_grow(budget, &(items), &(capacity), needed, sizeof(__typeof__(*(items))), err))

/* For tests: the `nth` allocation from now fails; 0 turns that off. Returns whether the fault set before was met. */
bool nh_fail_allocation(size_t nth);
