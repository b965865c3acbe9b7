#include "base/text.h"
#include "support/test.h"
#include <errno.h>

static const char *nearest_to(const char *wanted) {
    static const char *const names[] = {"region", "price", "unit_price", "quantity", "id"};
    nh_nearest nearest = {.wanted = wanted};
    for (size_t i = 0; i < NH_COUNT_OF(names); i++)
        nh_nearest_offer(&nearest, names[i]);
    return nearest.best;
}

static void only_a_near_name_is_suggested(NH_UNUSED void **state) {
    assert_string_equal(nearest_to("regoin"), "region");
    assert_string_equal(nearest_to("PRICES"), "price");
    assert_string_equal(nearest_to("unit"), "unit_price");
    assert_null(nearest_to("warehouse"));
}

static void names_ignore_case_in_any_script(NH_UNUSED void **state) {
    assert_true(nh_names_equal("Größe_É", "größe_é"));
    assert_false(nh_names_equal("name", "names"));
    assert_false(nh_names_equal("a\xc3", "a\xc4"));
}

static void sizes_take_units(NH_UNUSED void **state) {
    size_t size;
    assert_ok(nh_parse_size("--memory", "1.5G", &size, &test_error));
    assert_int_equal(size, 3 << 29);
    assert_ok(nh_parse_size("--memory", "32mib", &size, &test_error));
    assert_int_equal(size, 32 << 20);
    static const char *const wrong[] = {"", "M", "-1M", "0", "1e3", "12X", "0x10", "nan", "99999999T"};
    for (size_t i = 0; i < NH_COUNT_OF(wrong); i++)
        assert_fails(nh_parse_size("--memory", wrong[i], &size, &test_error), "INVALID_OPTION");
    assert_fails(nh_parse_count("--workers", "-1", 10, &size, &test_error), "INVALID_OPTION");
    assert_fails(nh_parse_count("--workers", "11", 10, &size, &test_error), "INVALID_OPTION");
}

static void errors_gain_a_reason_and_a_place(NH_UNUSED void **state) {
    assert_fails(nh_fail_errno(&test_error, ENOSPC, "cannot write \"%s\"", "out"), "DISK_FULL");
    nh_error_prefix(&test_error, "step %d: ", 2);
    assert_string_equal(test_error.message, "step 2: cannot write \"out\": No space left on device");
    nh_error_set(&test_error, "LONG", "%*s東", (int)sizeof test_error.message - 3, "");
    assert_null(strchr(test_error.message, '\xe6'));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_near_name_is_suggested),
        cmocka_unit_test(names_ignore_case_in_any_script),
        cmocka_unit_test(sizes_take_units),
        cmocka_unit_test(errors_gain_a_reason_and_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
