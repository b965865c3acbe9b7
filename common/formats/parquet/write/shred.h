/* shred.h: takes a vector apart into the levels and values of its leaves. */
#pragma once
#include "formats/parquet/write/column.h"

/* Appends its rows, at least one, to the columns from *next on, and moves that past them. */
NH_MUST_USE nh_status nh_pqw_shred(nh_arena *scratch, const nh_vector *vector, nh_pqw_column **next, nh_error *err);
