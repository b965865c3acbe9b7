/* lookups.c: `in`, and looking into sets, dicts and maps. A set is an opaque struct around the list of its members, and
 * a dict one around the lists of its keys and values. Constants are found by hash. */
#include "functions/python/guards.h"
#include "query/python/lower.h"
#include <math.h>

static bool is_hashable(const nh_type *type) {
    if (nh_py_classify(type) == NH_PY_VARTUPLE)
        return is_hashable(type->fields[0].type->fields[0].type);
    bool is = type->layout != NH_LAYOUT_SPAN;
    for (size_t i = 0; is && i < type->field_count; i++)
        is = is_hashable(type->fields[i].type);
    return is;
}

bool nh_py_check_hashable(nh_py *py, const nh_type *type) {
    return is_hashable(type) || nh_py_refuse(py, "a list or a dict cannot be hashed");
}

static const nh_expr *make_set(nh_py *py, const nh_py_call *call) {
    const nh_expr *members = nh_py_list(py, nh_py_arguments(call), "the members of a set");
    return members && nh_py_check_hashable(py, members->type->fields[0].type) ? nh_py_wrap(py, "*set", members) : NULL;
}

static const nh_expr *set_of(nh_py *py, const nh_py_call *call) {
    if (!nh_py_check_hashable(py, call->args[0]->type->fields[0].type))
        return NULL;
    return nh_py_wrap(py, "*set", nh_py_comparable(py, call->args[0], NH_PY_ODD_NAN));
}

/* Not in Python's order, so only to be counted or sorted. */
static const nh_expr *members(nh_py *py, const nh_expr *set, unsigned oddities) {
    return NH_FN(py, "array_distinct", nh_py_comparable(py, nh_py_field(py, set, 0), NH_PY_ODD_NAN | oddities));
}

static const nh_expr *list_members(nh_py *py, const nh_py_call *call) {
    return members(py, call->args[0], NH_PY_ODD_MINUS_ZERO);
}

static const nh_expr *count_members(nh_py *py, const nh_py_call *call) {
    return NH_PY(py, "len", members(py, call->args[0], 0));
}

static nh_exprs every_other(nh_py *py, const nh_py_call *call, size_t first) {
    nh_exprs picked = nh_py_room(py, call->count / 2);
    for (size_t i = 0; i < picked.count; i++)
        picked.items[i] = call->args[2 * i + first];
    return picked;
}

static const nh_expr *dict_of(nh_py *py, const nh_expr *keys, const nh_expr *values) {
    return NH_FN(py, "named_struct", nh_py_str(py, nh_slice_of("*dict")), keys, nh_py_str(py, nh_slice_of("values")),
                 values);
}

static const nh_expr *make_dict(nh_py *py, const nh_py_call *call) {
    const nh_expr *keys = nh_py_list(py, every_other(py, call, 0), "the keys of a dict");
    const nh_expr *values = keys && nh_py_check_hashable(py, keys->type->fields[0].type)
                                ? nh_py_list(py, every_other(py, call, 1), "the values of a dict")
                                : NULL;
    if (values && nh_is_constant(values) && !(values->flags & NH_MAY_FAIL))
        values = nh_py_evaluate(py, values);
    return dict_of(py, keys, values);
}

static const nh_expr *wrap_set(nh_py *py, const nh_py_call *call) { return nh_py_wrap(py, "*set", call->args[0]); }

static const nh_expr *wrap_dict(nh_py *py, const nh_py_call *call) { return dict_of(py, call->args[0], call->args[1]); }

/* The members or keys, if they came as one literal of ints or of strs; else NULL. */
static const nh_expr *long_list(nh_py *py, const nh_expr *container) {
    const nh_expr *list = nh_py_is(container, NH_PY_SET | NH_PY_DICT) ? nh_py_field(py, container, 0) : container;
    return list && list->kind == NH_EXPR_LITERAL && !nh_py_nones(py, list) &&
                   nh_py_classify(list->type->fields[0].type) & (NH_PY_INT | NH_PY_STR)
               ? list
               : NULL;
}

/* The value's position in such a list, or null. */
static const nh_expr *find_in_long_list(nh_py *py, const nh_expr *list, const nh_expr *value) {
    if (value->type != list->type->fields[0].type)
        return nh_py_refuse(py, "it looks for a %s among many values of another type", nh_py_type_name(value->type));
    return NH_FN(py, "py_look_up_in", value, list);
}

static nh_exprs written_items(nh_py *py, const nh_expr *container) {
    const nh_expr *list = nh_py_is(container, NH_PY_SET | NH_PY_DICT) ? nh_py_field(py, container, 0) : container;
    if (list && nh_expr_is_call(list, "array"))
        return (nh_exprs){(const nh_expr **)list->args, list->arg_count};
    if (list)
        nh_py_refuse(py, "it looks into a set or a dict that depends on its data");
    return (nh_exprs){0};
}

/* The item as a literal of the value's type that the engine finds just where Python does; else the item is left. */
static bool match_literal(nh_py *py, const nh_type *type, const nh_expr **item) {
    const nh_type *common;
    double real;
    bool is_real = nh_py_constant_float(*item, &real);
    bool converts = type->kind == NH_DOUBLE
                        ? nh_py_is(*item, NH_PY_INT) && nh_py_fits_float(*item)
                        : type->kind == NH_INT64 && is_real && fabs(real) < 0x1p53 && real == floor(real);
    if (!nh_is_constant(*item) || nh_py_nones(py, *item) & NH_PY_IS_NONE ||
        nh_py_common_type(py, type, (*item)->type, &common) != NH_OK || (common != type && !converts))
        return false;
    const nh_expr *literal = nh_py_evaluate(py, nh_py_comparable(py, nh_py_cast(py, *item, type), NH_PY_ODD_NAN));
    *item = literal ? literal : *item;
    return literal != NULL;
}

/* A NaN is in a container if it is the same object. */
static const nh_expr *is_same(nh_py *py, const nh_expr *value, const nh_expr *item) {
    return NH_PY(py, "eq", nh_py_without(py, value, NH_PY_ODD_NAN), item);
}

static const nh_expr *is_among(nh_py *py, const nh_expr *value, nh_exprs items) {
    enum { MOST_COMPARISONS = 200 };
    nh_exprs literals = items.items ? nh_py_room(py, items.count + 1) : (nh_exprs){0};
    nh_exprs tests = items.items ? nh_py_room(py, items.count + 1) : (nh_exprs){0};
    if (!literals.items || !tests.items)
        return NULL;
    literals.items[0] = value;
    literals.count = 1;
    tests.count = 0;
    for (size_t i = 0; i < items.count; i++) {
        const nh_expr *item = items.items[i];
        if (match_literal(py, value->type, &item))
            literals.items[literals.count++] = item;
        else if (tests.count == MOST_COMPARISONS)
            return nh_py_refuse(py, "it looks for a %s among many values of another type",
                                nh_py_type_name(value->type));
        else if (!(tests.items[tests.count++] = is_same(py, value, item)))
            return NULL;
    }
    if (literals.count > 1)
        tests.items[tests.count++] = nh_py_or_false(py, nh_py_function(py, "in", literals));
    return tests.count == 0   ? nh_py_bool(py, false)
           : tests.count == 1 ? tests.items[0]
                              : nh_py_function(py, "or", tests);
}

static const nh_expr *is_in_tuple(nh_py *py, const nh_py_call *call) {
    return is_among(py, call->args[0], nh_py_fields(py, call->args[1]));
}

static const nh_expr *is_in_table(nh_py *py, const nh_py_call *call) {
    const nh_expr *list = long_list(py, call->args[1]);
    if (list)
        return NH_FN(py, "isnotnull", find_in_long_list(py, list, call->args[0]));
    list = nh_py_field(py, call->args[1], 0);
    if (list && nh_py_is(call->args[1], NH_PY_SET) && !nh_expr_is_call(list, "array"))
        return nh_py_check_hashable(py, call->args[0]->type) ? NH_PY(py, "in", call->args[0], list) : NULL;
    return nh_py_check_hashable(py, call->args[0]->type) ? is_among(py, call->args[0], written_items(py, call->args[1]))
                                                         : NULL;
}

static const nh_expr *is_in_list(nh_py *py, const nh_py_call *call) {
    const nh_expr *value = call->args[0], *list = nh_py_items(py, call->args[1]);
    int64_t step;
    if (!list || nh_expr_is_call(list, "array"))
        return list ? is_among(py, value, written_items(py, list)) : NULL;
    if (long_list(py, list) && value->type == list->type->fields[0].type)
        return NH_FN(py, "isnotnull", find_in_long_list(py, list, value));
    if (nh_expr_is_call(list, "py_range") && nh_py_is(value, NH_PY_INT) && nh_py_constant_int(list->args[2], &step) &&
        step == 1)
        return nh_py_or_false(
            py, NH_FN(py, "and", NH_FN(py, ">=", value, list->args[0]), NH_FN(py, "<", value, list->args[1])));
    const nh_expr *element = nh_py_element(py, list, 0);
    return nh_py_over(py, "exists", list, element, is_same(py, value, element));
}

static const nh_expr *matches_of(nh_py *py, const nh_py_call *call, const char *function) {
    const nh_expr *list = nh_py_items(py, call->args[0]), *element = nh_py_element(py, list, 0);
    return element ? nh_py_over(py, function, list, element, is_same(py, call->args[1], element)) : NULL;
}

static const nh_expr *count_matches(nh_py *py, const nh_py_call *call) {
    return NH_PY(py, "len", matches_of(py, call, "filter"));
}

static const nh_expr *first_match(nh_py *py, const nh_py_call *call) {
    const nh_expr *place = NH_FN(py, "array_position", matches_of(py, call, "transform"), nh_py_bool(py, true));
    const nh_expr *found = nh_py_unless(py, NH_FN(py, "=", place, nh_py_int(py, 0)), place);
    return NH_FN(py, "-", found, nh_py_int(py, 1));
}

/* The key's position among a dict's, or null. */
static const nh_expr *find_key(nh_py *py, const nh_expr *dict, const nh_expr *key) {
    const nh_expr *list = long_list(py, dict);
    if (list)
        return find_in_long_list(py, list, key);
    nh_exprs keys = nh_py_check_hashable(py, key->type) ? written_items(py, dict) : (nh_exprs){0};
    nh_exprs args = keys.items ? nh_py_room(py, keys.count + 1) : (nh_exprs){0};
    if (!args.items)
        return NULL;
    args.items[0] = key;
    for (size_t i = 0; i < keys.count; i++) {
        args.items[i + 1] = keys.items[i];
        if (!match_literal(py, key->type, &args.items[i + 1]))
            return nh_py_refuse(py, "the keys of a dict are not all constants of type %s", nh_py_type_name(key->type));
    }
    return nh_py_function(py, "py_look_up", args);
}

static const nh_expr *dict_value(nh_py *py, const nh_py_call *call) {
    const nh_expr *position = nh_py_present(py, find_key(py, call->args[0], call->args[1]));
    return NH_FN(py, "py_item", nh_py_field(py, call->args[0], 1), position);
}

static const nh_expr *with_default(nh_py *py, const nh_py_call *call, const nh_expr *is_found, const nh_expr *value) {
    if (call->count < 3 || !is_found)
        return is_found ? value : NULL;
    nh_exprs choices = NH_EXPRS(value, call->args[2]);
    if (!nh_py_unify(py, choices, "the values and the default of get()"))
        return NULL;
    /* Where the values are never None, the engine can see that the result is not either. */
    return nh_py_nones(py, call->args[0]) & NH_PY_HOLDS_NONE
               ? NH_FN(py, "case", is_found, choices.items[0], choices.items[1])
               : nh_py_function(py, "coalesce", choices);
}

static const nh_expr *dict_get(nh_py *py, const nh_py_call *call) {
    const nh_expr *position = find_key(py, call->args[0], call->args[1]);
    const nh_expr *value = NH_FN(py, "py_item", nh_py_field(py, call->args[0], 1), position);
    return with_default(py, call, NH_FN(py, "isnotnull", position), value);
}

static const nh_expr *map_has(nh_py *py, const nh_expr *map, const nh_expr *key) {
    if (key->type != map->type->fields[0].type)
        return nh_py_refuse(py, "it looks into a dict for a key of another type");
    return nh_py_or_false(py, NH_FN(py, "map_contains_key", map, key));
}

static const nh_expr *is_in_map(nh_py *py, const nh_py_call *call) { return map_has(py, call->args[1], call->args[0]); }

static const nh_expr *map_value(nh_py *py, const nh_py_call *call) {
    const nh_expr *is_missing = NH_FN(py, "not", map_has(py, call->args[0], call->args[1]));
    return is_missing ? nh_py_unless(py, is_missing, NH_FN(py, "get_item", call->args[0], call->args[1])) : NULL;
}

static const nh_expr *map_get(nh_py *py, const nh_py_call *call) {
    const nh_expr *is_found = map_has(py, call->args[0], call->args[1]);
    return is_found ? with_default(py, call, is_found, NH_FN(py, "get_item", call->args[0], call->args[1])) : NULL;
}

#define MAP_KEY "none|bool|int|str|bytes|date"

static const nh_py_rule rules[] = {
    {"set", "any*", .lower = make_set},
    {"long_set", "list", .lower = wrap_set},
    {"long_dict", "list list", .lower = wrap_dict},
    {"set_of", "iterable", .lower = set_of},
    {"members", "set", .lower = list_members},
    {"len", "set", .lower = count_members},
    {"dict", "any*", .lower = make_dict},
    {"in", "any tuple", .lower = is_in_tuple},
    {"in", "any set|dict", .lower = is_in_table},
    {"in", "any list|vartuple", .lower = is_in_list},
    {"in", MAP_KEY " map", .lower = is_in_map},
    {"method.count", "list|tuple|vartuple any", .lower = count_matches},
    {"method.index", "list|tuple|vartuple any", .lower = first_match},
    {"getitem", "dict any", .lower = dict_value},
    {"getitem", "map " MAP_KEY, .lower = map_value},
    {"method.get", "dict any any?", .lower = dict_get},
    {"method.get", "map " MAP_KEY " any?", .lower = map_get},
};
NH_PY_RULES(nh_py_lookup_rules, rules);
