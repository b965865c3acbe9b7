/* transfer.h: moves fields to or from msgpack, so that each form is written down once for both directions. Private to
 * this library. Packing never writes through the pointers that it is given. */
#pragma once
#include "data/pack.h"
#include "plan/plan.h"

/* Exactly one of the packer and the unpacker is set. */
typedef struct {
    nh_packer *packer;
    nh_unpacker *unpacker;
    nh_planner *planner; /* With the unpacker. */
    nh_error *err;
    bool failed; /* And *err says why. */
} nh_transfer;

/* Remembers the first failure, and stops the unpacker there. Returns whether all is well so far. */
bool nh_transfer_note(nh_transfer *transfer, nh_status status);
/* Whether what has been unpacked so far may be given to a constructor. */
bool nh_transfer_can_build(const nh_transfer *transfer);

uint64_t nh_transfer_number(nh_transfer *transfer, uint64_t value, uint64_t most);
/* For any unsigned integer, boolean or enum. */
#define NH_TRANSFER(transfer, field, most)                                                                             \
    do {                                                                                                               \
        uint64_t moved = nh_transfer_number(transfer, field, most);                                                    \
        if ((transfer)->unpacker)                                                                                      \
            (field) = moved;                                                                                           \
    } while (0)
void nh_transfer_int(nh_transfer *transfer, int64_t *value);
void nh_transfer_text(nh_transfer *transfer, const char **text);
void nh_transfer_type(nh_transfer *transfer, const nh_type **type);
/* Moves the count, and returns the items for the caller to move. `items` is the address of the array's pointer. */
void *nh_transfer_array(nh_transfer *transfer, void *items, size_t *count, size_t item_size);
#define NH_TRANSFER_ARRAY(transfer, items, count) nh_transfer_array(transfer, &(items), &(count), sizeof *(items))

void nh_transfer_column(nh_transfer *transfer, nh_column *column);
void nh_transfer_expr(nh_transfer *transfer, const nh_expr **expr);
