/* children.h: nh-worker processes that last no longer than their parent, and the private folder for their sockets. */
#pragma once
#include "wire/address.h"
#include "wire/protocol.h"

typedef struct nh_children nh_children;

/* Makes the folder, and says where in it the coordinator must listen. The caller frees *out even on failure. */
NH_MUST_USE nh_status nh_children_new(nh_children **out, nh_address *coordinator, nh_error *err);
/* If `memory` is zero, it takes its part of a default that `sharers` workers divide. */
NH_MUST_USE nh_status nh_children_spawn(nh_children *children, const char *program, size_t threads, size_t memory,
                                        size_t sharers, nh_error *err);
/* Fails with WORKER_LOST, and how the last one ended, if fewer than `needed` are alive. */
NH_MUST_USE nh_status nh_children_check(nh_children *children, size_t needed, nh_error *err);
/* Asks them to end, kills those that do not, and reaps them. This and the next accept NULL. */
void nh_children_stop(nh_children *children);
void nh_children_free(nh_children *children); /* Removes the folder. */
