/* time_fields.c: the fields of dates, timestamps and intervals. */
#include "data/scanner.h"
#include "data/time_pattern.h"
#include "functions/datetime.h"

typedef enum {
    YEAR,
    QUARTER,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    FROM_SUNDAY,
    FROM_MONDAY,
    ISO_DAY,
    WEEK,
    YEAR_OF_WEEK,
    LAST_DAY
} date_field;

/* An ISO week belongs to the year of its Thursday. The calendar repeats, so any 400 years will do to find that. */
static NH_ALWAYS_INLINE int32_t week_of_year(int32_t days) {
    int32_t thursday = days % NH_DAYS_PER_400_YEARS - nh_days_since_monday(days) + 3;
    return (nh_day_of_year(nh_civil_from_days(thursday)) + 6) / 7;
}

static NH_ALWAYS_INLINE int32_t field_of_date(date_field field, int32_t days) {
    nh_civil date = nh_civil_from_days(days);
    switch (field) {
    case YEAR: return date.year;
    case QUARTER: return (date.month + 2) / 3;
    case MONTH: return date.month;
    case DAY: return date.day;
    case DAY_OF_YEAR: return nh_day_of_year(date);
    case FROM_SUNDAY: return (nh_days_since_monday(days) + 1) % 7 + 1;
    case FROM_MONDAY: return nh_days_since_monday(days);
    case ISO_DAY: return nh_days_since_monday(days) + 1;
    case WEEK: return week_of_year(days);
    case YEAR_OF_WEEK:
        return date.year + (date.month == 12 && week_of_year(days) == 1) - (date.month == 1 && week_of_year(days) > 51);
    default: return (int32_t)((uint32_t)days + (uint32_t)(nh_days_in_month(date.year, date.month) - date.day));
    }
}

static NH_ALWAYS_INLINE uint64_t date_step(int field, const void *dates, size_t i, NH_UNUSED const void *b,
                                           NH_UNUSED size_t j, void *target, size_t row) {
    ((int32_t *)target)[row] = field_of_date(field, ((const int32_t *)dates)[i]);
    return 0;
}

/* These kernels read their last argument, so that they serve extract too. */
static NH_ALWAYS_INLINE nh_status date_loop(const nh_call *call, nh_vector *out, date_field field) {
    nh_call inner = {.binding = call->binding, .count = call->count, .args = &call->args[call->binding->arg_count - 1]};
    nh_unary_loop(&inner, out, date_step, (int)field);
    return NH_OK;
}
NH_SIMD_KERNEL(year, date_loop(call, out, YEAR))
NH_SIMD_KERNEL(quarter, date_loop(call, out, QUARTER))
NH_SIMD_KERNEL(month, date_loop(call, out, MONTH))
NH_SIMD_KERNEL(day, date_loop(call, out, DAY))
NH_SIMD_KERNEL(day_of_year, date_loop(call, out, DAY_OF_YEAR))
NH_SIMD_KERNEL(from_sunday, date_loop(call, out, FROM_SUNDAY))
NH_SIMD_KERNEL(from_monday, date_loop(call, out, FROM_MONDAY))
NH_SIMD_KERNEL(week, date_loop(call, out, WEEK))
NH_SIMD_KERNEL(last_day, date_loop(call, out, LAST_DAY))
NH_KERNEL(iso_day, date_loop(call, out, ISO_DAY))
NH_KERNEL(year_of_week, date_loop(call, out, YEAR_OF_WEEK))

enum { SECOND_WITH_FRACTION = NH_TIME_FIELD_COUNT };

static NH_ALWAYS_INLINE uint64_t time_step(int field, const void *times, size_t i, NH_UNUSED const void *b,
                                           NH_UNUSED size_t j, void *target, size_t row) {
    int64_t time = ((const int64_t *)times)[i];
    if (field == SECOND_WITH_FRACTION)
        ((int64_t *)target)[row] = nh_floor_mod(time, nh_time_field_size(NH_MINUTE));
    else
        ((int32_t *)target)[row] = (int32_t)((uint64_t)nh_floor_mod(time, nh_time_field_size(field - 1)) /
                                             (uint64_t)nh_time_field_size(field));
    return 0;
}
NH_KERNEL(hour, nh_wall_time_loop(call, call->binding->arg_count - 1, out, time_step, NH_HOUR, err))
NH_KERNEL(minute, nh_wall_time_loop(call, call->binding->arg_count - 1, out, time_step, NH_MINUTE, err))
NH_KERNEL(second, nh_wall_time_loop(call, 0, out, time_step, NH_SECOND, err))
NH_KERNEL(exact_second, nh_wall_time_loop(call, 1, out, time_step, SECOND_WITH_FRACTION, err))
NH_BIND_RULE(bind_time, nh_want_timestamp(binding, 0, err))

static NH_ALWAYS_INLINE nh_string short_name(const char *name) {
    nh_string string = {.words = {3}};
    memcpy(string.bytes, name, 3);
    return string;
}
NH_UNARY_KERNEL(day_name, int32_t, nh_string, short_name(nh_day_names[nh_days_since_monday(a)]))
NH_UNARY_KERNEL(month_name, int32_t, nh_string, short_name(nh_month_names[nh_civil_from_days(a).month - 1]))

/* extract. The first entries are in the order of nh_time_field. */

typedef struct {
    const char *names;
    nh_kernel kernel;
} named_field;

static const named_field fields[] = {
    {"year y years yr yrs", year},
    {"month mon mons months", month},
    {"day d days", day},
    {"hour h hours hr hrs", hour},
    {"minute m min mins minutes", minute},
    {"second s sec seconds secs", exact_second},
    {"yearofweek", year_of_week},
    {"quarter qtr", quarter},
    {"week w weeks", week},
    {"dayofweek dow", from_sunday},
    {"dayofweek_iso dow_iso", iso_day},
    {"doy", day_of_year},
};

static inline nh_status interval_field_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_interval value = nh_interval_load(call->args[1].type->kind, call->args[1].values, nh_arg_slot(call, 1, row));
    switch ((const named_field *)call->binding->data - fields) {
    case NH_YEAR: return nh_put_exact(out, row, value.months / 12);
    case NH_MONTH: return nh_put_exact(out, row, value.months % 12);
    case NH_DAY: return nh_put_exact(out, row, value.days + value.micros / NH_MICROS_PER_DAY);
    case NH_HOUR: return nh_put_exact(out, row, value.micros / nh_time_field_size(NH_HOUR) % 24);
    case NH_MINUTE: return nh_put_exact(out, row, value.micros / nh_time_field_size(NH_MINUTE) % 60);
    default: return nh_put_exact(out, row, value.micros % nh_time_field_size(NH_MINUTE));
    }
}
NH_ROW_KERNEL(interval_field, interval_field_row)

static bool has_field(const nh_type *type, size_t field) {
    if (nh_type_is_ansi_interval(type))
        return field >= type->first_field && field <= type->last_field;
    return field < (type->kind == NH_INTERVAL ? NH_TIME_FIELD_COUNT : NH_COUNT_OF(fields));
}

static nh_status bind_extract(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_type *source = binding->arg_types[1];
    if (!binding->constants || !binding->constants[0])
        return nh_fail_binding(binding, err, "NON_FOLDABLE_ARGUMENT", "the field must be a literal");
    binding->result = nh_type_of(NH_DOUBLE);
    if (nh_vector_is_null(binding->constants[0], 0))
        return NH_OK;
    const nh_vector *literal = nh_constant_arg(binding, 0);
    nh_slice name = literal ? nh_string_slice(literal->values) : nh_slice_of("");
    size_t field = 0;
    while (field < NH_COUNT_OF(fields) && nh_word_position(name, fields[field].names) < 0)
        field++;
    if (!has_field(source, field))
        return nh_fail_binding(binding, err, "INVALID_EXTRACT_FIELD", "there is no field \"%.*s\"", (int)name.size,
                               name.data);
    bool of_interval = nh_type_is_interval(source), is_small = of_interval && field != NH_YEAR && field != NH_DAY;
    binding->result =
        field == NH_SECOND ? nh_type_decimal(8, NH_MICROS_SCALE) : nh_type_of(is_small ? NH_INT8 : NH_INT32);
    binding->kernel = of_interval ? interval_field : fields[field].kernel;
    binding->data = &fields[field];
    if (of_interval)
        return NH_OK;
    return field >= NH_HOUR && field <= NH_SECOND ? nh_want_timestamp(binding, 1, err)
                                                  : nh_want_type(binding, 1, nh_type_of(NH_DATE), err);
}

#define OF_DATE "col date -> int"
#define BY(field_kernel) .flags = NH_KEEPS_NULLS, .kernel = field_kernel

static const nh_function functions[] = {
    {"year", NULL, OF_DATE, "The year.", BY(year)},
    {"quarter", NULL, OF_DATE, "The quarter, from 1 to 4.", BY(quarter)},
    {"month", NULL, OF_DATE, "The month, from 1 to 12.", BY(month)},
    {"day", "dayofmonth", OF_DATE, "The day of the month.", BY(day)},
    {"dayofyear", NULL, OF_DATE, "The day of the year, from 1.", BY(day_of_year)},
    {"dayofweek", NULL, OF_DATE, "The day of the week, from 1 for Sunday.", BY(from_sunday)},
    {"weekday", NULL, OF_DATE, "The day of the week, from 0 for Monday.", BY(from_monday)},
    {"weekofyear", NULL, OF_DATE, "The number of the ISO week.", BY(week)},
    {"dayname", NULL, "col date -> string", "The day of the week, such as Mon.", BY(day_name)},
    {"monthname", NULL, "col date -> string", "The month, such as Jan.", BY(month_name)},
    {"last_day", NULL, "date date -> date", "The last day of the month.", BY(last_day)},
    {"hour", NULL, "col any -> int", "The hour, from 0 to 23.", BY(hour), .bind = bind_time},
    {"minute", NULL, "col any -> int", "The minute.", BY(minute), .bind = bind_time},
    {"second", NULL, "col any -> int", "The second, without its fraction.", BY(second), .bind = bind_time},
    {"extract", "date_part datepart", "field string, source any -> any",
     "A field of a date, timestamp or interval, such as YEAR, WEEK, DOY or SECOND.", .flags = NH_KEEPS_NULLS,
     .bind = bind_extract},
};
NH_FAMILY(nh_time_field_functions, "Fields of dates and times", functions);
