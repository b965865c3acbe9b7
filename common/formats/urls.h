/* urls.h: the URLs that may stand for a path. */
#pragma once
#include "base/error.h"

/* Drops "file://" or "file:" before an absolute path, and refuses any other URL by its scheme. */
NH_MUST_USE nh_status nh_local_path(const char **path, nh_error *err);
