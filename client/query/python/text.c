/* text.c: the operators and methods of str and bytes. The catalog's functions are used wherever they are exact, since
 * a warehouse can run those too. */
#include "data/scanner.h"
#include "functions/characters.h"
#include "query/python/lower.h"
#include <stdio.h>

static const nh_expr *small_int(nh_py *py, int64_t value) { return nh_py_as(py, nh_py_int(py, value), NH_INT32); }

/* A literal of the receiver's class. */
static const nh_expr *text_like(nh_py *py, const nh_expr *receiver, const char *text) {
    return nh_py_cast(py, nh_py_str(py, nh_slice_of(text)), receiver->type);
}

static bool is_left_out(const nh_py_call *call, size_t arg) {
    return arg >= call->count || nh_py_is(call->args[arg], NH_PY_NONE);
}

static const nh_expr *int_or(nh_py *py, const nh_py_call *call, size_t arg, int64_t otherwise) {
    return is_left_out(call, arg) ? nh_py_int(py, otherwise) : call->args[arg];
}

/* Calls the kernel that has the method's name. */
static const nh_expr *call_kernel(nh_py *py, const nh_py_call *call, nh_exprs args) {
    char name[32];
    (void)snprintf(name, sizeof name, "py_%s", strchr(call->name, '.') + 1);
    return nh_py_function(py, name, args);
}

static const nh_expr *same_arguments(nh_py *py, const nh_py_call *call) {
    return call_kernel(py, call, nh_py_arguments(call));
}

/* Operators. */

static const nh_expr *length(nh_py *py, const nh_py_call *call) {
    return nh_py_as(py, NH_FN(py, "length", call->args[0]), NH_INT64);
}

const nh_expr *nh_py_length_against(nh_py *py, const nh_expr *value, const nh_expr *bound, bool is_at_least) {
    int64_t constant;
    if (!nh_expr_is_call(value, "cast") || !nh_expr_is_call(value->args[0], "length") ||
        !nh_py_constant_int(bound, &constant) || !(constant == 0 || (constant == 1 && is_at_least)))
        return value;
    return nh_py_cast(py, NH_FN(py, "octet_length", value->args[0]->args[0]), value->type);
}

static const nh_expr *contains(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "contains", call->args[1], call->args[0]);
}

static const nh_expr *repeat(nh_py *py, const nh_py_call *call) {
    size_t count = nh_py_is(call->args[1], NH_PY_INT);
    return NH_FN(py, "py_repeat_text", call->args[1 - count], call->args[count]);
}

static const nh_expr *byte_at(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "py_ord", NH_FN(py, "py_character", call->args[0], call->args[1]));
}

/* Leaves *value alone if the argument is None. */
static bool is_small_constant(const nh_py_call *call, size_t arg, int64_t *value) {
    enum { FARTHEST = 1000000 };
    return is_left_out(call, arg) ||
           (nh_py_constant_int(call->args[arg], value) && *value > -FARTHEST && *value < FARTHEST);
}

static const nh_expr *slice(nh_py *py, const nh_py_call *call) {
    const nh_expr *text = call->args[0];
    int64_t start = 0, stop = 0, step = 1;
    if (is_small_constant(call, 1, &start) && is_small_constant(call, 2, &stop) && is_small_constant(call, 3, &step) &&
        step == 1) {
        if (is_left_out(call, 2))
            return NH_FN(py, "substring", text, small_int(py, start + (start >= 0)));
        if (start >= 0 && stop >= start)
            return NH_FN(py, "substring", text, small_int(py, start + 1), small_int(py, stop - start));
    }
    return NH_FN(py, "py_substring", text, call->args[1], call->args[2], int_or(py, call, 3, 1));
}

/* Methods. */

static const nh_expr *strip_spaces(nh_py *py, const nh_py_call *call) {
    return call_kernel(py, call, NH_EXPRS(call->args[0]));
}

static const nh_expr *strip_listed(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, call->rule->function, call->args[1], call->args[0]);
}

static const nh_expr *split(nh_py *py, const nh_py_call *call) {
    const nh_expr *text = call->args[0], *most = int_or(py, call, 2, -1);
    return call_kernel(
        py, call, is_left_out(call, 1) ? NH_EXPRS(text, most) : NH_EXPRS(text, most, nh_py_present(py, call->args[1])));
}

static const nh_expr *split_lines(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "py_splitlines", call->args[0], NH_PY(py, "truth", int_or(py, call, 1, 0)));
}

static const nh_expr *join(nh_py *py, const nh_py_call *call) {
    const nh_type *piece = call->args[1]->type->fields->type;
    if (piece != call->args[0]->type && piece->kind != NH_NULL)
        return nh_py_refuse(py, "it joins items of %s", nh_py_type_name(piece));
    return same_arguments(py, call);
}

static const nh_expr *search_for(nh_py *py, const nh_py_call *call, const char *kernel, const nh_expr *wanted) {
    const nh_expr *start = int_or(py, call, 2, 0), *end = int_or(py, call, 3, INT64_MAX);
    return NH_FN(py, kernel, call->args[0], wanted, nh_py_present(py, start), nh_py_present(py, end));
}

static const nh_expr *search(nh_py *py, const nh_py_call *call) {
    return search_for(py, call, call->rule->function, call->args[1]);
}

static const nh_expr *search_or_raise(nh_py *py, const nh_py_call *call) {
    const nh_expr *found = search(py, call);
    return nh_py_unless(py, NH_FN(py, "<", found, nh_py_int(py, 0)), found);
}

/* The rule's function is the kernel; without its prefix, it is the catalog's. */
static const nh_expr *has_affix(nh_py *py, const nh_py_call *call) {
    nh_exprs tests = nh_py_is(call->args[1], NH_PY_TUPLE) ? nh_py_fields(py, call->args[1]) : NH_EXPRS(call->args[1]);
    for (size_t i = 0; i < tests.count; i++) {
        const nh_expr *affix = nh_py_present(py, tests.items[i]);
        if (tests.items[i]->type != call->args[0]->type)
            return nh_py_refuse_call(py, call->name, NH_EXPRS(call->args[0], tests.items[i]));
        tests.items[i] = call->count > 2 ? search_for(py, call, call->rule->function, affix)
                                         : NH_FN(py, call->rule->function + strlen("py_"), call->args[0], affix);
    }
    return !tests.items       ? NULL
           : tests.count == 0 ? nh_py_bool(py, false)
           : tests.count == 1 ? tests.items[0]
                              : nh_py_function(py, "or", tests);
}

static const nh_expr *replace(nh_py *py, const nh_py_call *call) {
    const nh_expr *const *args = call->args;
    nh_slice old;
    if (call->count == 3 && nh_py_is(args[0], NH_PY_STR) && nh_py_constant_text(args[1], &old) && old.size > 0)
        return NH_FN(py, "replace", args[0], args[1], args[2]);
    return NH_FN(py, "py_replace", args[0], args[1], args[2], int_or(py, call, 3, -1));
}

static const nh_expr *pad(nh_py *py, const nh_py_call *call) {
    const nh_expr *fill = call->count > 2 ? call->args[2] : text_like(py, call->args[0], call->rule->function);
    return call_kernel(py, call, NH_EXPRS(call->args[0], call->args[1], fill));
}

/* Whatever is to be done about errors, an error raises. */
static const nh_expr *recode(nh_py *py, const nh_py_call *call) {
    nh_slice encoding = nh_slice_of("utf-8"), errors = nh_slice_of("strict");
    if ((call->count > 1 && !nh_py_constant_text(call->args[1], &encoding)) ||
        (call->count > 2 && !nh_py_constant_text(call->args[2], &errors)) ||
        !(nh_text_is_word(encoding, "utf-8") || nh_text_is_word(encoding, "utf8")) ||
        nh_word_position(errors, "strict ignore replace") < 0)
        return nh_py_refuse(py, "it uses an encoding other than UTF-8");
    return NH_FN(py, call->rule->function, call->args[0], nh_py_str(py, nh_slice_of("UTF-8")));
}

static const nh_expr *read_int(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "py_read_int", call->args[0], int_or(py, call, 1, 10));
}

/* One rule for str and one for bytes. */
#define BOTH(names, takes, ...)                                                                                        \
    {names, takes("str"), __VA_ARGS__}, { names, takes("bytes"), __VA_ARGS__ }
#define TWO(text) text " " text
#define SPLITS(text) text " none|" text "? index?"
#define SEARCHES(text) text " " text " none|index? none|index?"
#define AFFIXES(text) text " tuple|" text " none|index? none|index?"
#define REPLACES(text) text " " text " " text " index?"
#define PADS(text) text " index " text "?"

static const nh_py_rule rules[] = {
    {"len", "str|bytes", .lower = length},
    BOTH("add", TWO, .function = "concat"),
    BOTH("in", TWO, .lower = contains),
    {"mul", "str|bytes index", .lower = repeat},
    {"mul", "index str|bytes", .lower = repeat},
    {"getitem", "str index", .function = "py_character"},
    {"getitem", "bytes index", .lower = byte_at},
    {"slice", "str|bytes none|index none|index none|index", .lower = slice},
    {"items", "str", .function = "py_characters"},
    {"ord", "str|bytes", .function = "py_ord"},
    {"chr", "index", .function = "py_chr"},
    {"int", "str index?", .lower = read_int},
    {"float", "str", .function = "py_read_float"},
    {"method.strip method.lstrip method.rstrip", "str|bytes none?", .lower = strip_spaces},
    {"method.strip", "str str", "trim", strip_listed},
    {"method.lstrip", "str str", "ltrim", strip_listed},
    {"method.rstrip", "str str", "rtrim", strip_listed},
    {"method.strip method.lstrip method.rstrip", "bytes bytes", .lower = same_arguments},
    BOTH("method.split method.rsplit", SPLITS, .lower = split),
    {"method.splitlines", "str index?", .lower = split_lines},
    BOTH("method.partition method.rpartition method.removeprefix method.removesuffix", TWO, .lower = same_arguments),
    {"method.join", "str|bytes iterable", .lower = join},
    BOTH("method.find", SEARCHES, "py_find_first", search),
    BOTH("method.rfind", SEARCHES, "py_find_last", search),
    BOTH("method.count", SEARCHES, "py_count", search),
    BOTH("method.index", SEARCHES, "py_find_first", search_or_raise),
    BOTH("method.rindex", SEARCHES, "py_find_last", search_or_raise),
    BOTH("method.startswith", AFFIXES, "py_startswith", has_affix),
    BOTH("method.endswith", AFFIXES, "py_endswith", has_affix),
    BOTH("method.replace", REPLACES, .lower = replace),
    BOTH("method.ljust method.rjust method.center", PADS, " ", pad),
    {"method.zfill", "str|bytes index", "0", pad},
    {"method.lower method.upper method.casefold method.title method.capitalize method.swapcase method.isalpha "
     "method.isalnum method.isdecimal method.isdigit method.isnumeric method.isspace method.isprintable "
     "method.islower method.isupper method.istitle method.isascii",
     "str", .lower = same_arguments},
    {"translate", "str str str", .function = "translate"},
    {"method.encode", "str str? str?", "encode", recode},
    {"method.decode", "bytes str? str?", "decode", recode},
};
NH_PY_RULES(nh_py_text_rules, rules);
