#include "query/bind/times.h"
#include "query/bind/build.h"

bool nh_names_the_present(const nh_term *column) {
    return column->kind == NH_TERM_COLUMN && !column->origin && column->names.count == 1 &&
           (strcasecmp(column->names.items[0], "current_date") == 0 ||
            strcasecmp(column->names.items[0], "current_timestamp") == 0);
}

/* Each list is for time + step, step + time and time - step. */
static const char *shift_spelling(char symbol, const nh_type *a, const nh_type *b) {
    static const char *const by_number[] = {"date_add($1, $2)", "date_add($2, $1)", "date_sub($1, $2)"};
    static const char *const by_days[] = {"date_add($1, extractansiintervaldays($2))",
                                          "date_add($2, extractansiintervaldays($1))",
                                          "date_add($1, (- extractansiintervaldays($2)))"};
    static const char *const by_interval[] = {"$1 + $2", "$2 + $1", "$1 - $2"};
    bool swapped = symbol == '+' && !nh_type_is_datetime(a) && a->kind != NH_STRING;
    const nh_type *time = swapped ? b : a, *step = swapped ? a : b;
    size_t form = symbol == '-' ? 2 : swapped;
    if (time->kind == NH_DATE && nh_type_is_integer(step))
        return by_number[form];
    if (time->kind == NH_DATE && step == nh_type_interval(NH_DAY, NH_DAY))
        return by_days[form];
    if (step->kind == NH_NULL)
        return symbol == '+' && nh_type_is_datetime(time) ? by_interval[form] : NULL;
    return nh_type_is_interval(step) && (nh_type_is_datetime(time) || time->kind == NH_STRING) ? by_interval[form]
                                                                                               : NULL;
}

const char *nh_time_operator_spelling(const char *name, nh_items args) {
    if (strcmp(name, "to_char") == 0 && nh_type_is_datetime(args.items[0].expr->type))
        return "date_format($*)";
    if (args.count != 2 || !strchr("+-*/", name[0]))
        return NULL;
    const nh_type *a = args.items[0].expr->type, *b = args.items[1].expr->type;
    if (name[0] == '+' || name[0] == '-')
        return shift_spelling(name[0], a, b);
    if (a->kind == NH_INTERVAL)
        return name[0] == '*' ? "multiply_interval($1, $2)" : "divide_interval($1, $2)";
    return b->kind == NH_INTERVAL ? "multiply_interval($2, $1)" : nh_type_is_interval(b) ? "($2 * $1)" : NULL;
}

static const nh_term *find_window_call(nh_terms terms) {
    for (size_t i = 0; i < terms.count; i++) {
        const nh_term *term = terms.items[i];
        bool is_window = term->kind == NH_TERM_CALL && strcasecmp(term->name, "window") == 0;
        const nh_term *found = is_window ? term : find_window_call(term->args);
        if (found)
            return found;
    }
    return NULL;
}

/* A null time is in no span. */
static nh_status add_spans(nh_binder *b, nh_place place, const nh_expr *call, const nh_plan **plan, nh_items *items) {
    if (call->type->kind == NH_LIST)
        return nh_generate_rows(b, place, nh_generator_find("explode"), call, plan, items);
    const nh_expr *has_time;
    NH_TRY(nh_call_on(b, "isnotnull", NH_EXPRS(call->args[0]), &has_time));
    NH_TRY(nh_filter_onto(b, NH_EXPRS(has_time), plan));
    return nh_items_add(b, items, (nh_item){.expr = call});
}

nh_status nh_find_time_window(nh_binder *b, const nh_relation *relation, const nh_scope *input,
                              const nh_time_window **out) {
    const nh_term *call = find_window_call(relation->keys);
    call = call ? call : find_window_call(relation->terms);
    *out = NULL;
    if (!call)
        return NH_OK;
    nh_time_window *window;
    const nh_plan *plan = input->plan;
    nh_items items = {0};
    NH_NEW(b->planner->arena, window, 1, b->err);
    NH_TRY(nh_resolve(&(nh_resolver){.b = b, .clause = NH_IN_SELECT, .scope = input, .time_window = window}, call,
                      &window->call));
    NH_TRY(nh_items_add_scope(b, &items, input));
    NH_TRY(add_spans(b, call->place, window->call, &plan, &items));
    items.items[input->count].name = "window";
    NH_TRY(nh_scope_project(b, plan, items, &window->scope));
    window->column = window->scope.items[input->count]->expr;
    *out = window;
    return NH_OK;
}

nh_status nh_use_time_window(const nh_resolver *r, nh_place place, const nh_expr **call) {
    const nh_time_window *window = r->time_window;
    if (!nh_expr_is_call(*call, "window") || (window && !window->column))
        return NH_OK;
    if (!window && (*call)->type->kind == NH_STRUCT)
        return NH_OK;
    if (!window || !nh_expr_equal(*call, window->call))
        return nh_fail_at(r->b->err, place, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                          "a select list and its keys can have one window of time, and only they a sliding one");
    *call = window->column;
    return NH_OK;
}
