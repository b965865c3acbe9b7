/* sliding.c: finds the length of a slice that slides over a list, as in `words[i : i + 2] for i in range(len(words) -
 * 1)`. The tuple of such a slice can then have fields, which are grouped and sorted much faster than a list. */
#include "query/python/lower.h"

enum { WIDEST_WINDOW = 16 };

/* Takes the small constants off a sum, and adds them to *offset. */
static const nh_expr *without_offset(const nh_expr *sum, int64_t *offset) {
    int64_t term;
    while ((nh_expr_is_call(sum, "+") || nh_expr_is_call(sum, "-")) && nh_py_constant_int(sum->args[1], &term) &&
           term >= 0 && term <= WIDEST_WINDOW) {
        *offset += nh_expr_is_call(sum, "+") ? term : -term;
        sum = sum->args[0];
    }
    return sum;
}

static bool is_at_least(const nh_expr *value, int64_t least) {
    int64_t constant;
    return nh_py_constant_int(value, &constant) && constant >= least;
}

size_t nh_py_window_width(nh_py *py, const nh_expr *slice) {
    int64_t step, width = 0, excess = 0;
    if (!nh_expr_is_call(slice, "py_slice") || !nh_py_constant_int(slice->args[3], &step) || step != 1)
        return 0;
    const nh_expr *start = slice->args[1];
    const nh_expr *starts = start->kind == NH_EXPR_PARAMETER ? py->parameter_lists[start->parameter.number] : NULL;
    if (!starts || !nh_expr_is_call(starts, "py_range") || !is_at_least(starts->args[0], 0) ||
        !is_at_least(starts->args[2], 1) || !nh_expr_equal(without_offset(slice->args[2], &width), start))
        return 0;
    const nh_expr *length = NH_PY(py, "len", slice->args[0]);
    bool stays_inside =
        length && nh_expr_equal(without_offset(starts->args[1], &excess), length) && excess + width <= 1;
    return stays_inside && width > 0 && width <= WIDEST_WINDOW ? (size_t)width : 0;
}
