#include "base/memory.h"
#include "base/fault.h"
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20, MAPPED_HEADER_BYTES = 64 };
static const size_t MAX_BLOCK_BYTES = (size_t)1 << 46;

/* Stands just before each block. */
typedef struct {
    nh_budget *budget;
    size_t size;
} header;

static nh_fault allocation_fault;

bool nh_fail_allocation(size_t nth) { return nh_fault_arm(&allocation_fault, nth); }

void nh_budget_init(nh_budget *budget, nh_budget *parent, size_t limit) {
    *budget = (nh_budget){.parent = parent, .limit = limit};
}

bool nh_budget_fits(const nh_budget *budget, size_t more_bytes) {
    if (!budget)
        return true;
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    return used <= budget->limit && more_bytes <= budget->limit - used;
}

void nh_budget_charge(nh_budget *budget, size_t bytes) {
    for (; budget; budget = budget->parent) {
        size_t used = atomic_fetch_add_explicit(&budget->used, bytes, memory_order_relaxed) + bytes;
        size_t peak = atomic_load_explicit(&budget->peak, memory_order_relaxed);
        while (used > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used)) {
        }
    }
}

void nh_budget_refund(nh_budget *budget, size_t bytes) {
    for (; budget; budget = budget->parent)
        atomic_fetch_sub_explicit(&budget->used, bytes, memory_order_relaxed);
}

static header *header_of(void *block) { return (header *)block - 1; }

/* Large blocks bypass malloc so that they get huge pages and go back to the system when freed. AddressSanitizer
 * checks only what malloc gives. */
static bool is_mapped(NH_UNUSED size_t size) {
#ifdef __SANITIZE_ADDRESS__
    return false;
#else
    return size >= HUGE_PAGE_BYTES / 2;
#endif
}

static size_t mapped_bytes(size_t size) { return nh_round_up(MAPPED_HEADER_BYTES + size + NH_PADDING, PAGE_BYTES); }

static char *map_block(size_t size) {
    size_t length = mapped_bytes(size);
    char *raw = mmap(NULL, length + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    size_t skipped = nh_round_up((uintptr_t)raw, HUGE_PAGE_BYTES) - (uintptr_t)raw;
    char *start = raw + skipped;
    if (skipped > 0)
        munmap(raw, skipped);
    munmap(start + length, HUGE_PAGE_BYTES - skipped);
    madvise(start, length, MADV_HUGEPAGE);
    return start + MAPPED_HEADER_BYTES;
}

static void *heap_block(size_t size, bool zeroed) {
    size_t length = sizeof(header) + size + NH_PADDING;
    header *start = zeroed ? calloc(1, length) : aligned_alloc(sizeof(header), nh_round_up(length, sizeof(header)));
    return start ? start + 1 : NULL;
}

static void *allocate(nh_budget *budget, size_t size, bool zeroed) {
    if (size > MAX_BLOCK_BYTES || nh_fault_strikes(&allocation_fault))
        return NULL;
    void *block = is_mapped(size) ? map_block(size) : heap_block(size, zeroed);
    if (!block)
        return NULL;
    *header_of(block) = (header){budget, size};
    nh_budget_charge(budget, size);
    return block;
}

void *nh_allocate(nh_budget *budget, size_t size) { return allocate(budget, size, false); }
void *nh_allocate_zeroed(nh_budget *budget, size_t size) { return allocate(budget, size, true); }

/* Puts the huge pages of a mapped block at the start of a larger one, which saves copying them and faulting in new
 * ones. The tail is copied, since its small pages would keep a huge one from their place for good. After a failure the
 * target may or may not be mapped, so its addresses are abandoned. */
static void *move_pages(void *block, void *target) {
    header old = *header_of(block), grown = *header_of(target);
    char *from = (char *)block - MAPPED_HEADER_BYTES, *to = (char *)target - MAPPED_HEADER_BYTES;
    size_t length = mapped_bytes(old.size), tail = length % HUGE_PAGE_BYTES, whole = length - tail;
    if (whole > 0 && mremap(from, whole, mapped_bytes(grown.size), MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED) {
        nh_budget_refund(grown.budget, grown.size);
        return NULL;
    }
    if (tail > 0) {
        memcpy(to + whole, from + whole, tail);
        munmap(from + whole, tail);
    }
    *header_of(target) = grown;
    nh_budget_refund(old.budget, old.size);
    return target;
}

void *nh_reallocate(nh_budget *budget, void *block, size_t size) {
    void *moved = nh_allocate(budget, size);
    if (moved && block) {
        if (is_mapped(header_of(block)->size) && size >= header_of(block)->size)
            return move_pages(block, moved);
        memcpy(moved, block, nh_min(size, header_of(block)->size));
        nh_free(block);
    }
    return moved;
}

void nh_free(void *block) {
    if (!block)
        return;
    header *head = header_of(block);
    nh_budget_refund(head->budget, head->size);
    if (is_mapped(head->size))
        munmap((char *)block - MAPPED_HEADER_BYTES, mapped_bytes(head->size));
    else
        free(head);
}

void nh_recharge(void *block, nh_budget *budget) {
    header *head = header_of(block);
    nh_budget_refund(__atomic_exchange_n(&head->budget, budget, __ATOMIC_ACQ_REL), head->size);
    nh_budget_charge(budget, head->size);
}

nh_status nh_grow(nh_budget *budget, void *items, size_t *capacity, size_t needed, size_t item_size, nh_error *err) {
    if (needed <= *capacity)
        return NH_OK;
    size_t grown = nh_max(nh_max(needed, *capacity * 2), 8), bytes;
    void *block;
    memcpy(&block, items, sizeof block);
    block = __builtin_mul_overflow(grown, item_size, &bytes) ? NULL : nh_reallocate(budget, block, bytes);
    NH_TRY(nh_check_allocated(block, err));
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return NH_OK;
}
