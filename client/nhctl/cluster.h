/* cluster.h: `nhctl cluster init`. */
#pragma once
#include "base/error.h"

/* Makes a new cluster's credentials, and says how to use them. */
NH_MUST_USE nh_status nh_run_cluster_init(const char *folder, nh_error *err);
