/* patterns.c: the module re, and the methods of a match, whose fields functions/python/pattern_kernels.c describes. */
#include "query/python/lower.h"
#include <ctype.h>

/* The calls bring the pattern and flags first, and the kernels take the subject first. */
static const nh_expr *find(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, call->rule->function, call->args[2], call->args[0], call->args[1]);
}

static const nh_expr *split(nh_py *py, const nh_py_call *call) {
    const nh_expr *const *args = call->args;
    return NH_FN(py, "py_re_split", args[2], args[0], args[1], call->count > 3 ? args[3] : nh_py_int(py, 0));
}

static const nh_expr *substitute(nh_py *py, const nh_py_call *call) {
    const nh_expr *const *args = call->args;
    return NH_FN(py, "py_re_sub", args[3], args[0], args[1], call->count > 4 ? args[4] : nh_py_int(py, 0), args[2]);
}

/* With the whole match, which is group zero. */
static size_t count_groups(const nh_expr *match) { return match->type->field_count - 1; }

/* NULL for a group that has only a number. */
static const char *name_of(const nh_expr *match, size_t group) {
    const char *name = match->type->fields[group + 1].name;
    return isdigit((unsigned char)name[0]) ? NULL : name;
}

static const nh_expr *use_group(nh_py *py, const char *kernel, const nh_expr *match, size_t group) {
    return NH_FN(py, kernel, nh_py_field(py, match, 0), nh_py_field(py, match, group + 1));
}

/* Of the group that an argument names, or of the whole match if there is no such argument. */
static const nh_expr *use_named(nh_py *py, const char *kernel, const nh_py_call *call, size_t arg) {
    const nh_expr *match = call->args[0];
    int64_t number = 0;
    nh_slice name;
    if (arg < call->count && nh_py_constant_text(call->args[arg], &name)) {
        for (number = (int64_t)count_groups(match) - 1; number >= 0; number--)
            if (name_of(match, number) && nh_slice_compare(nh_slice_of(name_of(match, number)), name) == 0)
                break;
    } else if (arg < call->count && !nh_py_constant_int(call->args[arg], &number)) {
        return nh_py_refuse(py, "it asks for a group that is not constant");
    }
    if ((uint64_t)number >= count_groups(match))
        return nh_py_refuse(py, "it asks for a group that the pattern does not have");
    return use_group(py, kernel, match, number);
}

static const nh_expr *one_group(nh_py *py, const nh_py_call *call) {
    return use_named(py, call->rule->function, call, 1);
}

static const nh_expr *several_groups(nh_py *py, const nh_py_call *call) {
    nh_exprs groups = nh_py_room(py, call->count - 1);
    for (size_t i = 0; i < groups.count; i++)
        groups.items[i] = use_named(py, "py_group", call, i + 1);
    return nh_py_tuple(py, groups);
}

static const nh_expr *span(nh_py *py, const nh_py_call *call) {
    return nh_py_tuple(py, NH_EXPRS(use_named(py, "py_start", call, 1), use_named(py, "py_end", call, 1)));
}

static const nh_expr *group_or_default(nh_py *py, const nh_py_call *call, size_t group) {
    const nh_expr *text = use_group(py, "py_group", call->args[0], group);
    return call->count > 1 && nh_py_is(call->args[1], NH_PY_STR) ? NH_FN(py, "coalesce", text, call->args[1]) : text;
}

static const nh_expr *all_groups(nh_py *py, const nh_py_call *call) {
    nh_exprs groups = nh_py_room(py, count_groups(call->args[0]) - 1);
    for (size_t i = 0; i < groups.count; i++)
        groups.items[i] = group_or_default(py, call, i + 1);
    return nh_py_tuple(py, groups);
}

static const nh_expr *named_groups(nh_py *py, const nh_py_call *call) {
    const nh_expr *match = call->args[0];
    nh_exprs entries = nh_py_room(py, 2 * count_groups(match));
    entries.count = 0;
    for (size_t group = 1; entries.items && group < count_groups(match); group++) {
        if (!name_of(match, group))
            continue;
        entries.items[entries.count++] = nh_py_str(py, nh_slice_of(name_of(match, group)));
        entries.items[entries.count++] = group_or_default(py, call, group);
    }
    return nh_py_apply(py, "record", entries);
}

static const nh_py_rule rules[] = {
    {"re.match", "str int str", "py_re_match", find},
    {"re.search", "str int str", "py_re_search", find},
    {"re.fullmatch", "str int str", "py_re_fullmatch", find},
    {"re.findall", "str int str", "py_re_findall", find},
    {"re.finditer", "str int str", "py_re_finditer", find},
    {"re.split", "str int str index?", .lower = split},
    {"re.sub", "str int str str index?", .lower = substitute},
    {"getitem", "match int|str", "py_group", one_group},
    {"method.group", "match int|str?", "py_group", one_group},
    {"method.group", "match int|str*", .lower = several_groups},
    {"method.start", "match int|str?", "py_start", one_group},
    {"method.end", "match int|str?", "py_end", one_group},
    {"method.span", "match int|str?", .lower = span},
    {"method.groups", "match none|str?", .lower = all_groups},
    {"method.groupdict", "match none|str?", .lower = named_groups},
};
NH_PY_RULES(nh_py_pattern_rules, rules);
