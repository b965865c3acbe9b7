/* window.h: what the window operator needs to know of a call of kind NH_WINDOW. It is the binding's data. */
#pragma once
#include "functions/function.h"

typedef enum {
    NH_WINDOW_ROW_NUMBER,
    NH_WINDOW_RANK,
    NH_WINDOW_DENSE_RANK,
    NH_WINDOW_PERCENT_RANK,
    NH_WINDOW_CUME_DIST,
    NH_WINDOW_NTILE,
    NH_WINDOW_SHIFT,     /* Lag and lead. A third argument stands in where there is no such row. */
    NH_WINDOW_NTH_VALUE, /* The only one that looks at its frame. */
} nh_window_kind;

typedef struct {
    nh_window_kind kind;
    int64_t number; /* The tiles, the rows to look ahead (back, if negative), or the place in the frame from 1. */
    bool ignore_nulls;
} nh_window_call;
