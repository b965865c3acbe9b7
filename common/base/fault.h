/* fault.h: counts down to an injected fault. Private to this library. */
#pragma once
#include "base/compiler.h"
#include <stdatomic.h>

typedef struct {
    atomic_size_t remaining;
    atomic_bool met;
} nh_fault;

static inline bool nh_fault_arm(nh_fault *fault, size_t nth) {
    atomic_store(&fault->remaining, nth);
    return atomic_exchange(&fault->met, false);
}

static inline bool nh_fault_strikes(nh_fault *fault) {
    size_t remaining = atomic_load_explicit(&fault->remaining, memory_order_relaxed);
    while (remaining > 0 && !atomic_compare_exchange_weak(&fault->remaining, &remaining, remaining - 1)) {
    }
    if (remaining == 1)
        atomic_store(&fault->met, true);
    return remaining == 1;
}
