/* mixed.c: a number that is an int on some rows and a float on others, as `max(x, 0)` or `x / n if n else 0` is. It is
 * an opaque struct of whether it is an int, and its value as a float. An int that a float does not hold raises. */
#include "data/scanner.h"
#include "query/python/lower.h"

enum { IS_INT, VALUE };
enum { NUMBER = NH_PY_INT | NH_PY_FLOAT | NH_PY_MIXED };

static const nh_expr *as_mixed(nh_py *py, const nh_expr *number) {
    if (nh_py_is(number, NH_PY_MIXED))
        return number;
    bool is_int = nh_py_is(number, NH_PY_INT);
    const nh_expr *value = nh_py_as(py, number, NH_DOUBLE);
    if (is_int && !nh_py_fits_float(number))
        value = nh_py_unless(py, NH_FN(py, ">=", NH_FN(py, "abs", value), nh_py_float(py, 0x1p53)), value);
    const nh_expr *mixed = NH_FN(py, "named_struct", nh_py_str(py, nh_slice_of("*is_int")), nh_py_bool(py, is_int),
                                 nh_py_str(py, nh_slice_of("value")), value);
    return nh_py_nones(py, number) & NH_PY_IS_NONE ? NH_FN(py, "case", NH_FN(py, "isnotnull", number), mixed) : mixed;
}

static bool is_written_tuple(const nh_expr *value) {
    return nh_expr_is_call(value, "named_struct") && nh_py_is(value, NH_PY_TUPLE);
}

void nh_py_mix(nh_py *py, const nh_expr **a, const nh_expr **b) {
    if (!*a || !*b || (*a)->type == (*b)->type)
        return;
    if (nh_py_is(*a, NUMBER) && nh_py_is(*b, NUMBER)) {
        *a = as_mixed(py, *a);
        *b = as_mixed(py, *b);
    } else if (is_written_tuple(*a) && is_written_tuple(*b) && (*a)->arg_count == (*b)->arg_count) {
        nh_exprs left = nh_py_fields(py, *a), right = nh_py_fields(py, *b);
        for (size_t i = 0; i < nh_min(left.count, right.count); i++)
            nh_py_mix(py, &left.items[i], &right.items[i]);
        *a = nh_py_tuple(py, left);
        *b = nh_py_tuple(py, right);
    }
}

size_t nh_py_find_mixed(const char *name, nh_exprs args) {
    static const char indifferent[] = "value carry present is_none tuple list record named_tuple key sort_key";
    for (size_t i = 0; i < args.count; i++)
        if (nh_py_is(args.items[i], NH_PY_MIXED))
            return nh_word_position(nh_slice_of(name), indifferent) < 0 ? i : NH_NOT_FOUND;
    return NH_NOT_FOUND;
}

static const nh_expr *apply_with(nh_py *py, const char *name, nh_exprs args, size_t position, const nh_expr *value) {
    nh_exprs changed = nh_py_room(py, args.count);
    for (size_t i = 0; i < changed.count; i++)
        changed.items[i] = i == position ? value : args.items[i];
    return nh_py_apply(py, name, changed);
}

const nh_expr *nh_py_apply_to_mixed(nh_py *py, const char *name, nh_exprs args, size_t position) {
    /* Each call names its argument three times. */
    enum { LARGEST_SIZE = 1000, MOST_ARGUMENTS = 4 };
    const nh_expr *number = args.items[position];
    if (number->size > LARGEST_SIZE || args.count > MOST_ARGUMENTS)
        return nh_py_refuse(py, "it does much with a number that mixes int and float");
    const nh_expr *value = nh_py_present(py, nh_py_field(py, number, VALUE));
    const nh_expr *if_int = apply_with(py, name, args, position, nh_py_as(py, value, NH_INT64));
    const nh_expr *if_float = if_int ? apply_with(py, name, args, position, value) : NULL;
    /* None is no int, so it reaches the check on the other branch. */
    const nh_expr *is_int = nh_py_or_false(py, nh_py_field(py, number, IS_INT));
    const nh_expr *result = if_float ? nh_py_branch(py, is_int, if_int, if_float) : NULL;
    return nh_py_after(py, value, result);
}
