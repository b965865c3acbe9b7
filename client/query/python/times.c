/* times.c: the fields of dates and datetimes. */
#include "data/scanner.h"
#include "query/python/lower.h"
#include <time.h>

static bool holds_instants(const nh_type *type) {
    bool found = type->kind == NH_TIMESTAMP;
    for (size_t i = 0; !found && i < type->field_count; i++)
        found = holds_instants(type->fields[i].type);
    return found;
}

static bool is_utc_everywhere(const nh_py *py) {
    struct tm local;
    tzset();
    return nh_word_position(nh_slice_of(nh_zone_name(py->b->settings->zone)), "UTC Etc/UTC Z") >= 0 &&
           localtime_r(&(time_t){0}, &local) && strcmp(local.tm_zone, "UTC") == 0 && local.tm_gmtoff == 0 && !daylight;
}

const nh_expr *nh_py_on_wall_clock(nh_py *py, const nh_expr *value) {
    if (value && holds_instants(value->type) && !is_utc_everywhere(py))
        return nh_py_refuse(py, "it looks at a timestamp in a time zone other than UTC");
    return value;
}

static const nh_expr *field_of(nh_py *py, const char *function, const nh_expr *time) {
    return nh_py_as(py, NH_FN(py, function, nh_py_on_wall_clock(py, time)), NH_INT64);
}

/* The catalog's functions have the same names. */
static const nh_expr *attribute(nh_py *py, const nh_py_call *call) {
    static const char *const fields[] = {"year", "month", "day", "hour", "minute", "second"};
    nh_slice name = {0};
    (void)nh_py_constant_text(call->args[1], &name);
    for (size_t i = 0; i < (nh_py_is(call->args[0], NH_PY_DATE) ? 3 : NH_COUNT_OF(fields)); i++)
        if (nh_slice_compare(name, nh_slice_of(fields[i])) == 0)
            return field_of(py, fields[i], call->args[0]);
    return nh_py_refuse(py, "no kernel matches %s.%.*s", nh_py_type_name(call->args[0]->type), (int)name.size,
                        name.data);
}

static const nh_expr *weekday(nh_py *py, const nh_py_call *call) { return field_of(py, "weekday", call->args[0]); }

static const nh_expr *iso_weekday(nh_py *py, const nh_py_call *call) {
    return NH_FN(py, "+", weekday(py, call), nh_py_int(py, 1));
}

static const nh_expr *date_of(nh_py *py, const nh_py_call *call) {
    return nh_py_as(py, nh_py_on_wall_clock(py, call->args[0]), NH_DATE);
}

static const nh_py_rule rules[] = {
    {"attribute", "date|datetime str", .lower = attribute},
    {"method.weekday", "date|datetime", .lower = weekday},
    {"method.isoweekday", "date|datetime", .lower = iso_weekday},
    {"method.date", "datetime", .lower = date_of},
};
NH_PY_RULES(nh_py_time_rules, rules);
