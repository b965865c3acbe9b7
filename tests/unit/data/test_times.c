/* The calendar holds over all dates, and times and intervals survive a trip through their text. */
#include "data/interval_text.h"
#include "data/time_pattern.h"
#include "support/random.h"
#include "support/test.h"

static void check_date(int32_t days) {
    nh_civil date = nh_civil_from_days(days);
    assert_true(nh_civil_is_valid(date));
    assert_true(nh_days_from_civil(date) == days);
    assert_int_equal(nh_day_of_year(date), days - nh_days_from_civil((nh_civil){date.year, 1, 1}) + 1);
    assert_int_equal((nh_days_since_monday(days) + 1) % 7, nh_weekday(days));
}

static void every_date_has_its_fields(NH_UNUSED void **state) {
    uint64_t seed = 1;
    for (int32_t i = 0; i < NH_DAYS_PER_400_YEARS; i++) {
        check_date(INT32_MIN + i);
        check_date(INT32_MAX - i);
        check_date((int32_t)nh_random_next(&seed));
    }
}

static void check_pattern(nh_arena *arena, const char *text, const nh_zone *zone, uint64_t *seed) {
    const nh_time_pattern *pattern;
    assert_ok(nh_time_pattern_compile(arena, nh_slice_of(text), NH_FOR_PARSING, &pattern, &test_error));
    char *printed = nh_arena_take(arena, pattern->longest_text);
    for (int i = 0; i < 2000; i++) {
        int64_t instant = (int64_t)nh_random_next(seed) / (2 << random_below(seed, 20)), local, read;
        size_t size = nh_time_pattern_print(pattern, zone, instant, printed);
        assert_in_range(size, 1, pattern->longest_text);
        assert_true(nh_time_pattern_parse(pattern, (nh_slice){printed, size}, NULL, &local, &read));
        assert_true(read == instant && local == nh_zone_to_local(zone, instant));
        assert_false(
            nh_time_pattern_parse(pattern, (nh_slice){printed, random_below(seed, size)}, NULL, &local, &read));
    }
}

static void times_read_back_by_their_pattern(NH_UNUSED void **state) {
    static const char *const patterns[] = {"yyyy-MM-dd'T'HH:mm:ss[.SSSSSS]XXXXX!", "xxxxx y D k m SSSSSSSSS s a",
                                           "O d MMMM y G h:m:s.SSSSSS a", "ZZZZ MMMdd yyy KKmmss SSSSSS a"};
    static const char *const zones[] = {"UTC", "America/St_Johns", "Asia/Kathmandu", "-11:30"};
    nh_arena arena = nh_arena_empty(NULL);
    uint64_t seed = 2;
    for (size_t i = 0; i < NH_COUNT_OF(zones); i++) {
        const nh_zone *zone;
        assert_ok(nh_zone_find(zones[i], &zone, &test_error));
        for (size_t j = 0; j < NH_COUNT_OF(patterns); j++)
            check_pattern(&arena, patterns[j], zone, &seed);
    }
    nh_arena_free(&arena);
}

static void deep_sections_are_refused(NH_UNUSED void **state) {
    char text[100];
    const nh_time_pattern *pattern;
    nh_arena arena = nh_arena_empty(NULL);
    memset(text, '[', sizeof text);
    assert_fails(nh_time_pattern_compile(&arena, (nh_slice){text, sizeof text}, NH_FOR_PARSING, &pattern, &test_error),
                 "NESTING_TOO_DEEP");
    nh_arena_free(&arena);
}

static void ansi_intervals_read_back_as_printed(NH_UNUSED void **state) {
    uint64_t seed = 3;
    nh_bytes text = {0};
    for (int i = 0; i < 20000; i++) {
        nh_time_field first = random_below(&seed, NH_TIME_FIELD_COUNT);
        const nh_type *type = nh_type_interval(first, random_below(&seed, NH_TIME_FIELD_COUNT));
        if (!type)
            continue;
        int64_t value = (int64_t)nh_random_next(&seed) >> random_below(&seed, 64), stored, read;
        value = type->kind == NH_YEAR_MONTH ? (int32_t)value : value;
        value -= type->last_field == NH_SECOND ? 0 : value % nh_time_field_size(type->last_field);
        nh_int_store(type->layout, &stored, 0, value);
        text.size = 0;
        nh_print_interval(type, &stored, 0, &text);
        assert_ok(nh_parse_interval_fields((nh_slice){text.data, text.size}, type, &read, &test_error));
        assert_true(read == value);
    }
    nh_bytes_free(&text);
}

static void calendar_intervals_read_back_as_printed(NH_UNUSED void **state) {
    uint64_t seed = 4;
    nh_bytes text = {0};
    for (int i = 0; i < 5000; i++) {
        nh_interval value, read;
        value.micros = (int64_t)nh_random_next(&seed) >> random_below(&seed, 64);
        value.days = (int32_t)nh_random_next(&seed) >> random_below(&seed, 32);
        value.months = (int32_t)nh_random_next(&seed) >> random_below(&seed, 32);
        text.size = 0;
        nh_print_interval(nh_type_of(NH_INTERVAL), &value, 0, &text);
        assert_ok(nh_parse_interval_units((nh_slice){text.data, text.size}, &read, &(unsigned){0}, &test_error));
        assert_memory_equal(&read, &value, sizeof value);
    }
    nh_bytes_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_date_has_its_fields),
        cmocka_unit_test(times_read_back_by_their_pattern),
        cmocka_unit_test(deep_sections_are_refused),
        cmocka_unit_test(ansi_intervals_read_back_as_printed),
        cmocka_unit_test(calendar_intervals_read_back_as_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
