/* naming.c: Spark names a column after what the user wrote, so names come from terms, which have no implicit casts. */
#include "data/print.h"
#include "data/scanner.h"
#include "query/bind/times.h"
#include "query/bind/windows.h"
#include <ctype.h>
#include <inttypes.h>

enum { ANY_COUNT = -1 };

/* Any parameter of a lambda. */
#define VARIABLE "namedlambdavariable()"
/* The comparator that array_sort has by default. */
#define IS_NULL "(" VARIABLE " IS NULL)"
#define NULLS_LAST                                                                                                     \
    "(IF((" IS_NULL " AND " IS_NULL "), 0, (IF(" IS_NULL ", 1, (IF(" IS_NULL ", -1, (IF((" VARIABLE " < " VARIABLE     \
    "), -1, (IF((" VARIABLE " > " VARIABLE "), 1, 0))))))))))"

/* Calls that are not shown as name(arguments). $1 to $9 are arguments, $* is all of them and $+ all but the first. */
static const struct {
    const char *name;
    int arg_count;
    const char *pattern;
} spellings[] = {
    {"!=", 2, "(NOT ($1 = $2))"},
    {"~", 1, "~$1"},
    {"bitwise_not", 1, "~$1"},
    {"div", 2, "($1 div $2)"},
    {"positive", 1, "(+ $1)"},
    {"not", 1, "(NOT $1)"},
    {"isnull", 1, "($1 IS NULL)"},
    {"isnotnull", 1, "($1 IS NOT NULL)"},
    {"in", ANY_COUNT, "($1 IN ($+))"},
    {"like", 2, "$1 LIKE $2"},
    {"like", 3, "$1 LIKE $2 ESCAPE '$3'"},
    {"if", 3, "(IF($*))"},
    {"count", 0, "count(1)"},
    {"first", 2, "first($1)"},
    {"first_value", 2, "first_value($1)"},
    {"last", 2, "last($1)"},
    {"last_value", 2, "last_value($1)"},
    {"any_value", 2, "any_value($1)"},
    {"array_agg", 1, "collect_list($1)"},
    {"listagg", 1, "listagg($1, NULL)"},
    {"string_agg", 1, "string_agg($1, NULL)"},
    {"mode", 2, "mode($1)"},
    {"percentile", 2, "percentile($*, 1)"},
    {"percentile_approx", 2, "percentile_approx($*, 10000)"},
    {"approx_percentile", 2, "approx_percentile($*, 10000)"},
    {"approx_count_distinct", 2, "approx_count_distinct($1)"},
    {"lag", 1, "lag($1, 1, NULL)"},
    {"lag", 2, "lag($*, NULL)"},
    {"lag", 4, "lag($1, $2, $3)"},
    {"lead", 1, "lead($1, 1, NULL)"},
    {"lead", 2, "lead($*, NULL)"},
    {"lead", 4, "lead($1, $2, $3)"},
    {"trim", 2, "TRIM(BOTH $1 FROM $2)"},
    {"ltrim", 2, "TRIM(LEADING $1 FROM $2)"},
    {"rtrim", 2, "TRIM(TRAILING $1 FROM $2)"},
    {"substring", 2, "substring($*, 2147483647)"},
    {"substr", 2, "substr($*, 2147483647)"},
    {"locate", 2, "locate($*, 1)"},
    {"position", 2, "position($*, 1)"},
    {"overlay", 3, "overlay($*, -1)"},
    {"split", 2, "split($*, -1)"},
    {"lpad", 2, "lpad($*,  )"},
    {"rpad", 2, "rpad($*,  )"},
    {"replace", 2, "replace($*, )"},
    {"regexp_extract", 2, "regexp_extract($*, 1)"},
    {"regexp_replace", 3, "regexp_replace($*, 1)"},
    {"sort_array", 1, "sort_array($1, true)"},
    {"array_sort", 1, "array_sort($1, lambdafunction(" NULLS_LAST ", " VARIABLE ", " VARIABLE "))"},
    {"aggregate", 3, "aggregate($*, lambdafunction(" VARIABLE ", " VARIABLE "))"},
    {"reduce", 3, "reduce($*, lambdafunction(" VARIABLE ", " VARIABLE "))"},
    {"shuffle", 2, "shuffle($1)"},
    {"uuid", 1, "uuid()"},
    {"create_map", ANY_COUNT, "map($*)"},
    {"str_to_map", 1, "str_to_map($1, ,, :)"},
    {"str_to_map", 2, "str_to_map($*, :)"},
    {"with_field", 3, "update_fields($1, WithField($3))"},
    {"drop_fields", 2, "update_fields($1, dropfield())"},
    {"from_json", 2, "from_json($1)"},
    {"from_json", 3, "from_json($1)"},
    {"to_json", 2, "to_json($1)"},
    {"schema_of_json", 2, "schema_of_json($1)"},
    {"from_csv", 2, "from_csv($1)"},
    {"from_csv", 3, "from_csv($1)"},
    {"to_csv", 2, "to_csv($1)"},
    {"schema_of_csv", 2, "schema_of_csv($1)"},
    {"extract", 2, "extract($1 FROM $2)"},
    {"round", 1, "round($1, 0)"},
    {"bround", 1, "bround($1, 0)"},
    {"log", 1, "LOG(E(), $1)"},
    {"power", 2, "POWER($*)"},
    {"ceil", 1, "CEIL($1)"},
    {"floor", 1, "FLOOR($1)"},
    {"random", ANY_COUNT, "rand($*)"},
    {"regexp_extract_all", 2, "regexp_extract_all($*, 1)"},
    {"regexp_instr", 2, "regexp_instr($*, 0)"},
    {"mask", 1, "mask($*, X, x, n, NULL)"},
    {"mask", 2, "mask($*, x, n, NULL)"},
    {"mask", 3, "mask($*, n, NULL)"},
    {"mask", 4, "mask($*, NULL)"},
    {"assert_true", 1, "assert_true($1, '$1' is not true!)"},
    {"raise_error", 1, "raise_error(USER_RAISED_EXCEPTION, map(errorMessage, $1))"},
    {"window", ANY_COUNT, "window"},
    {"curdate", 0, "current_date()"},
    {"dateadd", 2, "date_add($*)"},
    {"datepart", 2, "datepart($1 FROM $2)"},
    {"timestamp_add", 3, "timestampadd($*)"},
    {"timestamp_diff", 3, "timestampdiff($*)"},
    {"months_between", 2, "months_between($*, true)"},
    {"convert_timezone", 2, "convert_timezone(current_timezone(), $*)"},
    {"unix_timestamp", 0, "unix_timestamp(current_timestamp(), yyyy-MM-dd HH:mm:ss)"},
    {"unix_timestamp", 1, "unix_timestamp($1, yyyy-MM-dd HH:mm:ss)"},
    {"to_unix_timestamp", 1, "to_unix_timestamp($1, yyyy-MM-dd HH:mm:ss)"},
    {"from_unixtime", 1, "from_unixtime($1, yyyy-MM-dd HH:mm:ss)"},
};

/* The functions that are shown in capitals. */
static const char capitals[] =
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees dense_rank e exp expm1 hypot log log10 log1p "
    "log2 percent_rank pi radians rank regexp regexp_like rlike sec signum sin sinh spark_partition_id sqrt tan tanh";

static nh_status print_term(nh_resolver *r, const nh_term *term, nh_bytes *out);

static void change_case(nh_bytes *text, size_t start, int (*change)(int)) {
    for (size_t i = start; i < text->size; i++)
        text->data[i] = (char)change((unsigned char)text->data[i]);
}

static void print_type(const nh_type *type, nh_bytes *out) {
    size_t start = out->size;
    nh_type_print(type, out);
    change_case(out, start, toupper);
}

static NH_NOINLINE nh_status print_literal(nh_binder *b, const nh_vector *value, nh_bytes *out) {
    nh_kind kind = value->type->kind;
    if (nh_vector_is_null(value, 0)) {
        nh_bytes_put(out, "NULL");
    } else if (kind == NH_BINARY) {
        nh_slice bytes = nh_string_slice(value->values);
        nh_bytes_put(out, "X'");
        for (size_t i = 0; i < bytes.size; i++)
            nh_bytes_printf(out, "%02X", (unsigned char)bytes.data[i]);
        nh_bytes_put(out, "'");
    } else {
        nh_vector printed;
        NH_TRY(nh_print_vector(&b->scratch, value, b->settings->zone, &printed, b->err));
        nh_slice text = nh_string_slice(printed.values);
        bool is_time = kind == NH_DATE || kind == NH_TIMESTAMP || kind == NH_TIMESTAMP_NTZ;
        if (is_time)
            print_type(value->type, out);
        nh_bytes_printf(out, is_time ? " '%.*s'" : "%.*s", (int)text.size, text.data);
    }
    return NH_OK;
}

/* How many of a column's names are its qualifier. */
static nh_status count_qualifiers(nh_resolver *r, const nh_term *column, size_t *out) {
    nh_found found = {0};
    if (column->names.count > 1)
        NH_TRY(nh_look_up(r, column, &found));
    *out = found.used > 1 ? found.used - 1 : 0;
    return NH_OK;
}

static NH_NOINLINE nh_status print_column(nh_resolver *r, const nh_term *column, nh_bytes *out) {
    size_t first;
    if (nh_lambda_of(r, column, &first)) {
        nh_bytes_put(out, VARIABLE);
        for (size_t i = 1; i < column->names.count; i++)
            nh_bytes_printf(out, ".%s", column->names.items[i]);
        return NH_OK;
    }
    NH_TRY(count_qualifiers(r, column, &first));
    size_t start = out->size;
    for (size_t i = first; i < column->names.count; i++)
        nh_bytes_printf(out, "%s%s", i > first ? "." : "", column->names.items[i]);
    if (!nh_names_the_present(column))
        return NH_OK;
    nh_found found;
    NH_TRY(nh_look_up(r, column, &found));
    if (!found.expr) {
        change_case(out, start, tolower);
        nh_bytes_put(out, "()");
    }
    return NH_OK;
}

static NH_NOINLINE nh_status print_star(nh_resolver *r, const nh_term *star, nh_bytes *out) {
    nh_items items = {0};
    NH_TRY(nh_resolve_star(r, star, &items));
    for (size_t i = 0; i < items.count; i++)
        nh_bytes_printf(out, "%s%s", i > 0 ? ", " : "", items.items[i].name);
    return NH_OK;
}

static nh_status print_pattern(nh_resolver *r, const char *pattern, nh_terms args, nh_bytes *out) {
    for (; *pattern; pattern++) {
        if (*pattern != '$') {
            nh_bytes_append(out, pattern, 1);
            continue;
        }
        char which = *++pattern;
        size_t first = isdigit(which) ? (size_t)(which - '1') : which == '+';
        for (size_t i = first; i < (isdigit(which) ? first + 1 : args.count); i++) {
            nh_bytes_put(out, i > first ? ", " : "");
            NH_TRY(print_term(r, args.items[i], out));
        }
    }
    return NH_OK;
}

/* ((a OP b) OP c) */
static nh_status print_chain(nh_resolver *r, const char *symbol, nh_terms args, nh_bytes *out) {
    for (size_t i = 1; i < args.count; i++)
        nh_bytes_put(out, "(");
    for (size_t i = 0; i < args.count; i++) {
        if (i > 0)
            nh_bytes_printf(out, " %s ", symbol);
        NH_TRY(print_term(r, args.items[i], out));
        nh_bytes_put(out, i > 0 ? ")" : "");
    }
    return NH_OK;
}

static nh_status print_case(nh_resolver *r, nh_terms args, nh_bytes *out) {
    nh_bytes_put(out, "CASE");
    for (size_t i = 0; i < args.count; i += 2)
        NH_TRY(print_pattern(r, i + 1 < args.count ? " WHEN $1 THEN $2" : " ELSE $1",
                             (nh_terms){args.items + i, args.count - i}, out));
    nh_bytes_put(out, " END");
    return NH_OK;
}

/* Ends the call of a function that makes an interval with the zeros that were left out. */
static void print_omitted_fields(const nh_term *call, nh_bytes *out) {
    const char *name = call->name, *no_seconds = call->place.text ? "0.000000" : "0";
    bool has_seconds = strcasecmp(name, "make_ym_interval") != 0;
    size_t count = !has_seconds ? 2 : strcasecmp(name, "make_dt_interval") == 0 ? 4 : 7;
    for (size_t i = call->args.count; i < count; i++)
        nh_bytes_printf(out, "%s%s", i > 0 ? ", " : "", has_seconds && i + 1 == count ? no_seconds : "0");
}

static bool is_true_literal(const nh_term *term) {
    return term->kind == NH_TERM_LITERAL && term->literal.type->kind == NH_BOOLEAN &&
           *(const bool *)term->literal.values;
}

static nh_status print_spelling(nh_resolver *r, const char *pattern, bool distinct, nh_terms args, nh_bytes *out) {
    size_t head = distinct ? strcspn(pattern, "$") : 0;
    nh_bytes_printf(out, "%.*s%s", (int)head, pattern, distinct ? "DISTINCT " : "");
    return print_pattern(r, pattern + head, args, out);
}

static nh_status print_order(nh_resolver *r, const nh_term *key, nh_bytes *out) {
    nh_sort_key direction = nh_key_direction(&key);
    NH_TRY(print_term(r, key, out));
    nh_bytes_printf(out, " %s NULLS %s", direction.descending ? "DESC" : "ASC",
                    direction.nulls_first ? "FIRST" : "LAST");
    return NH_OK;
}

/* Spark shows the direction of a mode the wrong way round. */
static NH_NOINLINE nh_status print_within_group(nh_resolver *r, const nh_term *call, nh_bytes *out) {
    nh_terms order = nh_group_order(call), args = {call->args.items, call->args.count - order.count};
    bool is_mode = strcasecmp(call->name, "mode") == 0, lists = !is_mode && tolower(call->name[0]) != 'p';
    size_t start = out->size;
    nh_bytes_put(out, call->name);
    change_case(out, start, tolower);
    NH_TRY(print_pattern(r, call->distinct ? "(DISTINCT $*" : "($*", args, out));
    nh_bytes_printf(out, "%s) WITHIN GROUP (ORDER BY ", lists && args.count == 1 ? ", NULL" : "");
    if (lists)
        return print_pattern(r, "$*)", order, out);
    return print_pattern(r, order.items[0]->descending != is_mode ? "$1 DESC)" : "$1)", order.items[0]->args, out);
}

/* For the calls whose name depends on more than the function and its count of arguments; else NULL. */
static const char *special_pattern(const nh_term *call) {
    if (strcmp(call->name, "negative") == 0 && call->place.text && call->place.text[call->place.offset] == '-')
        return "(- $1)";
    if (strcasecmp(call->name, "nth_value") != 0)
        return NULL;
    const nh_term *flag = call->args.count == 3 ? call->args.items[2] : NULL;
    bool ignores = call->ignore_nulls || (flag && is_true_literal(flag));
    return ignores ? "nth_value($1, $2) ignore nulls" : "nth_value($1, $2)";
}

static nh_status print_call(nh_resolver *r, const nh_term *call, nh_bytes *out) {
    const char *by_type = nh_is_cast_shorthand(call) ? "$*" : nh_map_get(&r->spellings, (uintptr_t)call);
    by_type = by_type ? by_type : nh_session_name_spelling(call);
    if (by_type)
        return print_pattern(r, by_type, call->args, out);
    if (nh_ordered_aggregate(call))
        return print_within_group(r, call, out);
    if (special_pattern(call))
        return print_pattern(r, special_pattern(call), call->args, out);
    const char *name = call->name;
    nh_terms args = call->args;
    if (!call->distinct && strcasecmp(name, "count") == 0 && args.count == 1 && args.items[0]->kind == NH_TERM_STAR)
        args.count = 0;
    if (strcasecmp(name, "mode") == 0 && args.count == 2 && is_true_literal(args.items[1]))
        return print_pattern(r, "mode() WITHIN GROUP (ORDER BY $1 DESC)", args, out);
    for (size_t i = 0; i < NH_COUNT_OF(spellings); i++)
        if ((spellings[i].arg_count == ANY_COUNT || (size_t)spellings[i].arg_count == args.count) &&
            strcasecmp(name, spellings[i].name) == 0)
            return print_spelling(r, spellings[i].pattern, call->distinct, args, out);
    if (strcasecmp(name, "case") == 0)
        return print_case(r, args, out);
    if (strcasecmp(name, "and") == 0 || strcasecmp(name, "or") == 0)
        return print_chain(r, tolower(name[0]) == 'a' ? "AND" : "OR", args, out);
    if (!isalpha((unsigned char)name[0]))
        return print_chain(r, name, args, out);
    size_t start = out->size;
    nh_bytes_put(out, name);
    change_case(out, start, nh_word_position(nh_slice_of(name), capitals) >= 0 ? toupper : tolower);
    NH_TRY(print_pattern(r, call->distinct ? "(DISTINCT $*" : "($*", args, out));
    if (nh_word_position(nh_slice_of(name), "make_interval try_make_interval make_dt_interval make_ym_interval") >= 0)
        print_omitted_fields(call, out);
    nh_bytes_put(out, ")");
    return NH_OK;
}

/* A dataframe call has only signed offsets, and Spark shows them as such. */
static nh_status print_edge(nh_resolver *r, nh_window_edge edge, const char *open_side, nh_bytes *out) {
    if (edge.kind != NH_OFFSET) {
        nh_bytes_printf(out, edge.kind == NH_UNBOUNDED ? "UNBOUNDED %s" : "CURRENT ROW", open_side);
        return NH_OK;
    }
    const char *pattern = !edge.preceding ? "$1 FOLLOWING" : edge.offset->place.text ? "$1 PRECEDING" : "-$1 FOLLOWING";
    return print_pattern(r, pattern, (nh_terms){&edge.offset, 1}, out);
}

/* lag and lead show the one row that they look at as their frame. */
static nh_status print_shift(nh_resolver *r, const nh_term *call, nh_bytes *out) {
    int64_t rows = 1;
    const nh_expr *offset;
    if (call->args.count > 1) {
        NH_TRY(nh_resolve_constant(r->b, call->args.items[1], &offset));
        NH_TRY(nh_fold_constant(r->b, call->place, nh_type_of(NH_INT32), &offset));
        rows = *(const int32_t *)offset->literal.values;
    }
    rows = strcasecmp(call->name, "lag") == 0 ? -rows : rows;
    nh_bytes_printf(out, "%" PRId64 " FOLLOWING AND %" PRId64 " FOLLOWING)", rows, rows);
    return NH_OK;
}

static NH_NOINLINE nh_status print_window(nh_resolver *r, const nh_term *window, nh_bytes *out) {
    nh_window_spec spec = nh_effective_frame(window);
    const nh_term *call = window->args.items[0];
    NH_TRY(print_pattern(r, "$1 OVER (", window->args, out));
    if (spec.partition.count > 0)
        NH_TRY(print_pattern(r, "PARTITION BY $* ", spec.partition, out));
    for (size_t i = 0; i < spec.order.count; i++) {
        nh_bytes_put(out, i > 0 ? " " : "ORDER BY ");
        NH_TRY(print_order(r, spec.order.items[i], out));
        nh_bytes_put(out, i + 1 < spec.order.count ? "," : " ");
    }
    nh_bytes_put(out, spec.by_range ? "RANGE BETWEEN " : "ROWS BETWEEN ");
    if (call->kind == NH_TERM_CALL && (strcasecmp(call->name, "lag") == 0 || strcasecmp(call->name, "lead") == 0))
        return print_shift(r, call, out);
    NH_TRY(print_edge(r, spec.start, "PRECEDING", out));
    nh_bytes_put(out, " AND ");
    NH_TRY(print_edge(r, spec.end, "FOLLOWING", out));
    nh_bytes_put(out, ")");
    return NH_OK;
}

/* Spark does not show a cast to a nested type. */
static nh_status print_cast(nh_resolver *r, const nh_term *cast, nh_bytes *out) {
    if (nh_type_is_nested(cast->type))
        return print_term(r, cast->args.items[0], out);
    NH_TRY(print_pattern(r, cast->lenient ? "TRY_CAST($1 AS " : "CAST($1 AS ", cast->args, out));
    print_type(cast->type, out);
    nh_bytes_put(out, ")");
    return NH_OK;
}

static NH_NOINLINE nh_status print_lambda(nh_resolver *r, const nh_term *lambda, nh_bytes *out) {
    nh_lambda_scope scope = {.names = lambda->names, .outer = r->lambda};
    r->lambda = &scope;
    nh_status status = print_pattern(r, "lambdafunction($1", lambda->args, out);
    r->lambda = scope.outer;
    for (size_t i = 0; i < lambda->names.count; i++)
        nh_bytes_put(out, ", " VARIABLE);
    nh_bytes_put(out, ")");
    return status;
}

static nh_status print_term(nh_resolver *r, const nh_term *term, nh_bytes *out) {
    const nh_expr *typed;
    switch (term->kind) {
    case NH_TERM_LITERAL: return print_literal(r->b, &term->literal, out);
    case NH_TERM_TYPED: NH_TRY(nh_resolve(r, term, &typed)); return print_literal(r->b, &typed->literal, out);
    case NH_TERM_COLUMN: return print_column(r, term, out);
    case NH_TERM_POSITION: nh_bytes_put(out, nh_term_own_name(r, term)); return NH_OK;
    case NH_TERM_CALL:
        if (nh_map_get(&r->field_terms, (uintptr_t)term))
            return print_pattern(r, "entries", term->args, out);
        return print_call(r, term, out);
    case NH_TERM_FILTERED: return print_pattern(r, "$1 FILTER (WHERE $2)", term->args, out);
    case NH_TERM_WINDOW: return print_window(r, term, out);
    case NH_TERM_ORDER: return print_order(r, term, out);
    case NH_TERM_USER: nh_bytes_put(out, term->user.function.name); return print_pattern(r, "($*)", term->args, out);
    case NH_TERM_CAST: return print_cast(r, term, out);
    case NH_TERM_EXTRACT:
        return print_pattern(r, nh_map_get(&r->field_terms, (uintptr_t)term) ? "$1.$2" : "$1[$2]", term->args, out);
    case NH_TERM_LAMBDA: return print_lambda(r, term, out);
    case NH_TERM_SCALAR_QUERY:
    case NH_TERM_EXISTS:
    case NH_TERM_IN_QUERY: return nh_print_subquery(r, term, out);
    case NH_TERM_STAR: return print_star(r, term, out);
    default:
        assert(term->kind == NH_TERM_ALIAS);
        NH_TRY(print_pattern(r, "$1 AS ", term->args, out));
        nh_bytes_put(out, term->names.items[0]);
        return NH_OK;
    }
}

nh_status nh_term_text(nh_resolver *r, const nh_term *term, const char **out) {
    nh_bytes text = {0};
    if (print_term(r, term, &text) == NH_OK)
        return nh_bytes_finish(&text, &r->b->scratch, out, r->b->err);
    nh_bytes_free(&text);
    return NH_FAILED;
}

const char *nh_term_own_name(const nh_resolver *r, const nh_term *term) {
    if (term->kind == NH_TERM_POSITION)
        return nh_attribute_name(nh_visible_scope(r)->items[term->position]);
    if (term->kind == NH_TERM_EXTRACT && term->args.items[0]->kind == NH_TERM_COLUMN)
        return term->name;
    bool is_named = term->kind == NH_TERM_COLUMN || term->kind == NH_TERM_ALIAS;
    return is_named ? term->names.items[term->names.count - 1] : NULL;
}

/* A cast keeps the name of a column, but not that of a field. In a dataframe call, so do several. */
nh_status nh_term_default_name(nh_resolver *r, const nh_term *term, const char **out) {
    const nh_term *named = term, *value = term->kind == NH_TERM_CAST ? term->args.items[0] : NULL;
    while (value && value->kind == NH_TERM_CAST && !term->place.text)
        value = value->args.items[0];
    if (value && value->kind != NH_TERM_EXTRACT) {
        size_t qualifiers = 0;
        if (value->kind == NH_TERM_COLUMN)
            NH_TRY(count_qualifiers(r, value, &qualifiers));
        named = value->names.count <= qualifiers + 1 ? value : term;
    }
    *out = nh_names_the_present(named) ? NULL : nh_term_own_name(r, named);
    return *out ? NH_OK : nh_term_text(r, term, out);
}
