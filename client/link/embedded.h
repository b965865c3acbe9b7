/* embedded.h: the coordinator and the workers that a link starts for itself when no cluster is named. */
#pragma once
#include "link/link.h"
#include "wire/address.h"

typedef struct nh_embedded nh_embedded;

/* The workers join soon after. */
NH_MUST_USE nh_status nh_embedded_start(const nh_link_options *options, nh_embedded **out, nh_error *err);
void nh_embedded_stop(nh_embedded *embedded); /* Accepts NULL. */
const nh_address *nh_embedded_address(const nh_embedded *embedded);
/* Fails, with how the last one ended, if fewer than `needed` workers are left. */
NH_MUST_USE nh_status nh_embedded_check(nh_embedded *embedded, size_t needed, nh_error *err);
