/* rules.c: finds the rule that fits a call, and readies the arguments for it. */
#include "data/scanner.h"
#include "query/python/lower.h"
#include <stdarg.h>
#include <stdio.h>

/* In the order in which they are tried. */
#define TABLES(TABLE)                                                                                                  \
    TABLE(nh_py_text_rules)                                                                                            \
    TABLE(nh_py_format_rules)                                                                                          \
    TABLE(nh_py_pattern_rules)                                                                                         \
    TABLE(nh_py_number_rules)                                                                                          \
    TABLE(nh_py_comparison_rules)                                                                                      \
    TABLE(nh_py_sequence_rules)                                                                                        \
    TABLE(nh_py_lookup_rules)                                                                                          \
    TABLE(nh_py_time_rules)                                                                                            \
    TABLE(nh_py_step_rules)                                                                                            \
    TABLE(nh_py_record_rules)                                                                                          \
    TABLE(nh_py_failure_rules)                                                                                         \
    /* A new table is one line above this one. */

#define DECLARE(table) extern const nh_py_rules table;
#define ADDRESS(table) &table,
TABLES(DECLARE)
static const nh_py_rules *const tables[] = {TABLES(ADDRESS)};

enum {
    EVERY_CLASS = NH_PY_OTHER * 2 - 1,
    AS_INT = NH_PY_OTHER << 1,
    AS_FLOAT = NH_PY_OTHER << 2,
    AS_LIST = NH_PY_OTHER << 3,
    ITERABLE = NH_PY_STR | NH_PY_BYTES | NH_PY_LIST | NH_PY_TUPLE | NH_PY_VARTUPLE | NH_PY_ROW,
};

static unsigned meaning_of(nh_slice word) {
    static const unsigned groups[] = {NH_PY_BOOL | NH_PY_INT | AS_INT, NH_PY_BOOL | NH_PY_INT | NH_PY_FLOAT | AS_FLOAT,
                                      ITERABLE | AS_LIST, EVERY_CLASS & ~NH_PY_NONE, EVERY_CLASS};
    int bit = nh_word_position(word, "none bool int float str bytes list tuple vartuple row decimal date datetime map "
                                     "set dict match record");
    if (bit >= 0)
        return 1U << bit;
    int group = nh_word_position(word, "index real iterable some any");
    assert(group >= 0);
    return groups[group];
}

/* Reads what the next argument may be; zero if there can be none. */
static unsigned next_wanted(const char **takes) {
    unsigned wanted = 0;
    const char *at = *takes;
    while (*at && !strchr(" ?*", *at)) {
        size_t length = strcspn(at, "| ?*");
        wanted |= meaning_of((nh_slice){at, length});
        at += length + (at[length] == '|');
    }
    if (*at != '*')
        *takes = at + strspn(at, "? ");
    return wanted;
}

static bool fits(const char *takes, nh_exprs args) {
    for (size_t i = 0; i < args.count; i++)
        if (!nh_py_is(args.items[i], next_wanted(&takes)))
            return false;
    char mark = takes[strcspn(takes, " ?*")];
    return !*takes || mark == '?' || mark == '*';
}

static const nh_py_rule *find_rule(const char *name, nh_exprs args) {
    for (size_t i = 0; i < NH_COUNT_OF(tables); i++)
        for (const nh_py_rule *rule = tables[i]->rules; rule < tables[i]->rules + tables[i]->count; rule++)
            if (strstr(rule->names, name) && nh_word_position(nh_slice_of(name), rule->names) >= 0 &&
                fits(rule->takes, args))
                return rule;
    return NULL;
}

static const nh_expr *ready(nh_py *py, const nh_expr *arg, unsigned wanted) {
    if (!(wanted & NH_PY_NONE))
        arg = nh_py_present(py, arg);
    if (arg && wanted & (AS_INT | AS_FLOAT) && nh_py_is(arg, NH_PY_BOOL))
        arg = nh_py_as(py, arg, NH_INT64);
    if (arg && wanted & AS_FLOAT && nh_py_is(arg, NH_PY_INT))
        arg = nh_py_as(py, arg, NH_DOUBLE);
    return arg && wanted & AS_LIST && nh_py_is(arg, ITERABLE) ? nh_py_items(py, arg) : arg;
}

const nh_expr *nh_py_apply(nh_py *py, const char *name, nh_exprs args) {
    if (!nh_py_all_made(args))
        return NULL;
    size_t mixed = nh_py_find_mixed(name, args);
    if (mixed != NH_NOT_FOUND)
        return nh_py_apply_to_mixed(py, name, args, mixed);
    const nh_py_rule *rule = find_rule(name, args);
    if (!rule)
        return nh_py_refuse_call(py, name, args);
    nh_exprs taken = nh_py_room(py, args.count);
    const char *takes = rule->takes;
    for (size_t i = 0; taken.items && i < args.count; i++)
        taken.items[i] = ready(py, args.items[i], next_wanted(&takes));
    if (!taken.items || !nh_py_all_made(taken))
        return NULL;
    const nh_expr *result = rule->lower ? rule->lower(py, &(nh_py_call){rule, name, taken.items, taken.count})
                                        : nh_py_function(py, rule->function, taken);
    for (size_t i = 0; i < taken.count; i++)
        result = nh_py_after(py, taken.items[i], result);
    return result;
}

const nh_expr *nh_py_first_argument(NH_UNUSED nh_py *py, const nh_py_call *call) { return call->args[0]; }

const nh_expr *nh_py_refuse(nh_py *py, const char *format, ...) {
    char reason[sizeof py->b->err->message];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    NH_UNUSED nh_status failed = nh_fail(py->b->err, "PYTHON_NOT_COMPILED", "%s", reason);
    return NULL;
}

const nh_expr *nh_py_refuse_call(nh_py *py, const char *name, nh_exprs args) {
    enum { MOST_SHOWN = 6 };
    char types[MOST_SHOWN * 16] = "";
    for (size_t i = 0, used = 0; i < nh_min(args.count, (size_t)MOST_SHOWN); i++)
        used += (size_t)snprintf(types + used, sizeof types - used, "%s%s", i > 0 ? ", " : "",
                                 nh_py_type_name(args.items[i]->type));
    const char *method = strncmp(name, "method.", 7) == 0 ? name + 7 : name;
    return nh_py_refuse(py, "no kernel matches %s(%s%s)", method, types, args.count > MOST_SHOWN ? ", ..." : "");
}
