/* sequences.c: tuples, Rows and lists, and the builtins that take an iterable. */
#include "data/scanner.h"
#include "functions/python/guards.h"
#include "query/python/lower.h"

static const nh_expr *make_tuple(nh_py *py, const nh_py_call *call) { return nh_py_tuple(py, nh_py_arguments(call)); }

const nh_expr *nh_py_list(nh_py *py, nh_exprs items, const char *what) {
    nh_exprs copy = items.items ? nh_py_room(py, items.count) : (nh_exprs){0};
    for (size_t i = 0; i < copy.count; i++)
        copy.items[i] = items.items[i];
    return nh_py_unify(py, copy, what) ? nh_py_function(py, "array", copy) : NULL;
}

static const nh_expr *make_list(nh_py *py, const nh_py_call *call) {
    return nh_py_list(py, nh_py_arguments(call), "the items of a list");
}

static const nh_expr *list_fields(nh_py *py, const nh_py_call *call) {
    return nh_py_list(py, nh_py_fields(py, call->args[0]), "the items of a tuple that is iterated");
}

static const nh_expr *unwrap(nh_py *py, const nh_py_call *call) { return nh_py_field(py, call->args[0], 0); }
static const nh_expr *tuple_of_fields(nh_py *py, const nh_py_call *call) {
    return nh_py_tuple(py, nh_py_fields(py, call->args[0]));
}

static const nh_expr *as_tuple(nh_py *py, const nh_expr *list) {
    if (list && nh_expr_is_call(list, "array"))
        return nh_py_tuple(py, (nh_exprs){(const nh_expr **)list->args, list->arg_count});
    size_t width = list ? nh_py_window_width(py, list) : 0;
    if (width == 0)
        return nh_py_wrap(py, "*", list);
    nh_exprs fields = nh_py_room(py, width);
    for (size_t i = 0; i < fields.count; i++) {
        const nh_expr *index = i > 0 ? NH_FN(py, "+", list->args[1], nh_py_int(py, (int64_t)i)) : list->args[1];
        fields.items[i] = NH_FN(py, "py_item", list->args[0], index);
    }
    return nh_py_tuple(py, fields);
}

static const nh_expr *tuple_of_list(nh_py *py, const nh_py_call *call) { return as_tuple(py, call->args[0]); }

/* A list again if the model is one, and else a tuple. */
static const nh_expr *like(nh_py *py, const nh_expr *model, const nh_expr *list) {
    return nh_py_is(model, NH_PY_LIST) ? list : as_tuple(py, list);
}

static const nh_expr *size_of(nh_py *py, const nh_expr *list) {
    return nh_py_as(py, NH_FN(py, "size", list), NH_INT64);
}

static const nh_expr *length(nh_py *py, const nh_py_call *call) {
    const nh_expr *value = call->args[0];
    if (nh_py_is(value, NH_PY_TUPLE | NH_PY_ROW))
        return nh_py_int(py, (int64_t)value->type->field_count);
    return size_of(py, nh_py_is(value, NH_PY_MAP) ? value : nh_py_items(py, value));
}

static const nh_expr *item_at(nh_py *py, const nh_py_call *call) {
    const nh_expr *whole = call->args[0];
    int64_t index, count = (int64_t)whole->type->field_count;
    if (!nh_py_is(whole, NH_PY_TUPLE | NH_PY_ROW) || !nh_py_constant_int(call->args[1], &index))
        return NH_FN(py, "py_item", nh_py_items(py, whole), call->args[1]);
    if (index < -count || index >= count)
        return nh_py_refuse(py, "it looks past the end of a tuple");
    return nh_py_field(py, whole, (size_t)(index < 0 ? index + count : index));
}

static const nh_expr *field_named(nh_py *py, const nh_py_call *call) {
    const nh_type *type = call->args[0]->type;
    nh_slice name;
    if (!nh_py_constant_text(call->args[1], &name))
        return nh_py_refuse(py, "the name of a Row's field is not a constant");
    bool is_method = strcmp(call->name, "attribute") == 0 && (nh_word_position(name, "count index asDict") >= 0 ||
                                                              (name.size > 1 && !memcmp(name.data, "__", 2)));
    for (size_t i = 0; !is_method && i < type->field_count; i++)
        if (nh_slice_compare(name, nh_slice_of(type->fields[i].name)) == 0)
            return nh_py_field(py, call->args[0], i);
    return nh_py_refuse(py, "\"%.*s\" is not a field of the Row", (int)name.size, name.data);
}

/* A start or stop that is None becomes a number beyond that end. */
static const nh_expr *bound_or_end(nh_py *py, const nh_expr *bound, const nh_expr *step, bool is_start) {
    if (!bound || !(nh_py_nones(py, bound) & NH_PY_IS_NONE))
        return bound;
    const nh_expr *forwards = NH_FN(py, ">", step, nh_py_int(py, 0));
    const nh_expr *end = NH_FN(py, "case", forwards, nh_py_int(py, is_start ? INT64_MIN : INT64_MAX),
                               nh_py_int(py, is_start ? INT64_MAX : INT64_MIN));
    return NH_FN(py, "coalesce", nh_py_as(py, bound, NH_INT64), end);
}

/* The positions are those of the same slice of a range, which is computed now. */
static const nh_expr *slice_fields(nh_py *py, const nh_expr *whole, const nh_expr *const *bounds) {
    const nh_expr *count = nh_py_int(py, (int64_t)whole->type->field_count);
    const nh_expr *all = NH_FN(py, "py_range", nh_py_int(py, 0), count, nh_py_int(py, 1));
    const nh_expr *picked = nh_py_evaluate(py, NH_FN(py, "py_slice", all, bounds[0], bounds[1], bounds[2]));
    if (!picked)
        return NULL;
    nh_span span = *(const nh_span *)picked->literal.values;
    const int64_t *positions = picked->literal.children->values;
    nh_exprs fields = nh_py_room(py, span.length);
    for (size_t i = 0; i < fields.count; i++)
        fields.items[i] = nh_py_field(py, whole, (size_t)positions[span.offset + i]);
    return nh_py_tuple(py, fields);
}

static const nh_expr *slice(nh_py *py, const nh_py_call *call) {
    const nh_expr *whole = call->args[0], *step = call->args[3];
    if (nh_py_nones(py, step) & NH_PY_IS_NONE)
        step = NH_FN(py, "coalesce", nh_py_as(py, step, NH_INT64), nh_py_int(py, 1));
    nh_exprs bounds =
        NH_EXPRS(bound_or_end(py, call->args[1], step, true), bound_or_end(py, call->args[2], step, false), step);
    if (!nh_py_all_made(bounds))
        return NULL;
    const nh_expr *start = bounds.items[0], *stop = bounds.items[1];
    if (nh_py_is(whole, NH_PY_TUPLE | NH_PY_ROW) && nh_is_constant(start) && nh_is_constant(stop) &&
        nh_is_constant(step))
        return slice_fields(py, whole, bounds.items);
    return like(py, whole, NH_FN(py, "py_slice", nh_py_items(py, whole), start, stop, step));
}

static const nh_expr *unpack_fields(nh_py *py, const nh_py_call *call) {
    int64_t count;
    if (!nh_py_constant_int(call->args[1], &count) || (size_t)count != call->args[0]->type->field_count)
        return nh_py_refuse(py, "it unpacks a tuple of another length");
    return call->args[0];
}

static const nh_expr *unpack_list(nh_py *py, const nh_py_call *call) {
    return nh_py_unless(py, NH_FN(py, "!=", size_of(py, call->args[0]), call->args[1]), call->args[0]);
}

static const nh_expr *join_fields(nh_py *py, const nh_py_call *call) {
    size_t first = call->args[0]->type->field_count;
    nh_exprs fields = nh_py_room(py, first + call->args[1]->type->field_count);
    for (size_t i = 0; i < fields.count; i++)
        fields.items[i] = nh_py_field(py, call->args[i >= first], i < first ? i : i - first);
    return nh_py_tuple(py, fields);
}

static const nh_expr *join_lists(nh_py *py, const nh_py_call *call) {
    nh_exprs lists = NH_EXPRS(nh_py_items(py, call->args[0]), nh_py_items(py, call->args[1]));
    return nh_py_unify(py, lists, "the operands of +") ? like(py, call->args[0], nh_py_function(py, "concat", lists))
                                                       : NULL;
}

static const nh_expr *repeat_list(nh_py *py, const nh_py_call *call) {
    const nh_expr *turns = NH_PY(py, "range", call->args[1]);
    const nh_expr *copies = nh_py_over(py, "transform", turns, nh_py_element(py, turns, 0), call->args[0]);
    return NH_FN(py, "flatten", copies);
}

static const nh_expr *range(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "py_range", call->count > 1 ? call->args[0] : nh_py_int(py, 0), call->args[call->count > 1],
                 call->count > 2 ? call->args[2] : nh_py_int(py, 1));
}

static const nh_expr *enumerate(nh_py *py, const nh_py_call *call) {
    const nh_expr *list = call->args[0], *start = call->count > 1 ? call->args[1] : nh_py_int(py, 0);
    return NH_FN(py, "py_zip", NH_PY(py, "range", start, NH_FN(py, "+", start, size_of(py, list))), list);
}

static const nh_expr *sort(nh_py *py, const nh_py_call *call) {
    const nh_expr *list = nh_py_comparable(py, call->args[0], NH_PY_ODD_NONE | NH_PY_ODD_NAN);
    int64_t descends = 0;
    if (call->count > 1 && !nh_py_constant_int(call->args[1], &descends))
        return nh_py_refuse(py, "the direction of sorted() is not a constant");
    return NH_FN(py, "sort_array", list, nh_py_bool(py, !descends));
}

static const nh_expr *quantify(nh_py *py, const nh_py_call *call) {
    const nh_expr *element = nh_py_element(py, call->args[0], 0);
    return nh_py_over(py, call->rule->function, call->args[0], element, NH_PY(py, "truth", element));
}

static const nh_expr *flatten(nh_py *py, const nh_py_call *call) {
    const nh_expr *lists = call->args[0];
    if (lists->type->fields[0].type->kind != NH_LIST)
        return nh_py_refuse_call(py, call->name, nh_py_arguments(call));
    return NH_FN(py, "flatten", lists);
}

static const nh_expr *start_of_sum(nh_py *py, const nh_py_call *call) {
    return call->count > 1 ? call->args[1] : nh_py_int(py, 0);
}

static const nh_expr *sum_fields(nh_py *py, const nh_py_call *call) {
    nh_exprs fields = nh_py_fields(py, call->args[0]);
    const nh_expr *sum = fields.items ? start_of_sum(py, call) : NULL;
    for (size_t i = 0; sum && i < fields.count; i++)
        sum = NH_PY(py, "add", sum, fields.items[i]);
    return sum;
}

/* The sum of no floats is the start, which may be an int. */
static const nh_expr *sum_elements(nh_py *py, const nh_py_call *call) {
    const nh_expr *list = nh_py_without(py, call->args[0], NH_PY_ODD_NONE), *start = start_of_sum(py, call);
    unsigned class = nh_py_classify(call->args[0]->type->fields[0].type);
    if (!list || !start)
        return NULL;
    if (!(class & (NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT)))
        return nh_py_refuse(py, "no kernel sums items of type %s", nh_py_type_name(list->type->fields[0].type));
    bool is_real = class == NH_PY_FLOAT || nh_py_is(start, NH_PY_FLOAT);
    if (is_real && !nh_py_is(start, NH_PY_FLOAT))
        list = nh_py_unless(py, NH_PY(py, "not", list), list);
    const nh_type *number = nh_type_of(is_real ? NH_DOUBLE : NH_INT64), *numbers;
    if (nh_type_list(number, &numbers, py->b->err) != NH_OK)
        return NULL;
    return NH_FN(py, is_real ? "py_real_sum" : "py_sum", nh_py_cast(py, list, numbers), nh_py_cast(py, start, number));
}

#define FIXED "tuple|row"
#define TUPLES FIXED "|vartuple"
#define BOUND " index|none"

static const nh_py_rule rules[] = {
    {"tuple", "any*", .lower = make_tuple},
    {"list", "any*", .lower = make_list},
    {"items", "list", .lower = nh_py_first_argument},
    {"items", FIXED, .lower = list_fields},
    {"items", "vartuple", .lower = unwrap},
    {"list_of", "iterable", .lower = nh_py_first_argument},
    {"tuple_of", FIXED, .lower = tuple_of_fields},
    {"tuple_of", "iterable", .lower = tuple_of_list},
    {"len", TUPLES "|list|map", .lower = length},
    {"getitem", TUPLES "|list index", .lower = item_at},
    {"getitem attribute", "row str", .lower = field_named},
    {"slice", TUPLES "|list" BOUND BOUND BOUND, .lower = slice},
    {"unpack", FIXED " int", .lower = unpack_fields},
    {"unpack", "iterable int", .lower = unpack_list},
    {"add", FIXED " " FIXED, .lower = join_fields},
    {"add", TUPLES " " TUPLES, .lower = join_lists},
    {"add", "list list", .lower = join_lists},
    {"mul", "list index", .lower = repeat_list},
    {"range", "index index? index?", .lower = range},
    {"zip", "iterable iterable*", .function = "py_zip"},
    {"enumerate", "iterable index?", .lower = enumerate},
    {"reversed", "iterable", .function = "reverse"},
    {"sorted", "iterable index?", .lower = sort},
    {"any", "iterable", "exists", quantify},
    {"all", "iterable", "forall", quantify},
    {"flatten", "list", .lower = flatten},
    {"sum", FIXED " int|float?", .lower = sum_fields},
    {"sum", "iterable int|float?", .lower = sum_elements},
};
NH_PY_RULES(nh_py_sequence_rules, rules);
