/* test_csv_types.c: inference is as if the whole file had been read, and quick parsing equals full parsing. */
#include "base/cpu.h"
#include "files.h"
#include <stdlib.h>

#define INFER OPTIONS({"inferSchema", "true"})

static const char *first_type(const nh_dataset *dataset) {
    return nh_arena_printf(&arena, "%s", nh_type_label(dataset->schema->fields[0].type).text);
}

static void infers_the_narrowest_type_that_loses_nothing(void **state NH_UNUSED) {
    const char *cases[][3] = {
        {"0\n-2147483648\n+5\n\n\"7\"\n 8 \n\"\"", "int", "0;-2147483648;5;~;7;8;~;"},
        {"1\n2147483648", "bigint", "1;2147483648;"},
        {"-9223372036854775808", "bigint", "-9223372036854775808;"},
        {"1\n9223372036854775808", "decimal(38,0)", "1;9223372036854775808;"},
        {"123456789012345678901234567890123456789", "string", "123456789012345678901234567890123456789;"},
        {"1\n-0.0\n.5\n5.\n1e3\nNaN\n-Inf", "double", "1.0;-0.0;0.5;5.0;1000.0;NaN;-Infinity;"},
        {"0.5\n9007199254740993", "string", "0.5;9007199254740993;"},
        {"1\n00123", "string", "1;00123;"},
        {"01.5", "string", "01.5;"},
        {"12e4567", "string", "12e4567;"},
        {"1d", "string", "1d;"},
        {"-", "string", "-;"},
        {"true\nFALSE", "boolean", "true;false;"},
        {"true\n1", "string", "true;1;"},
        {"2024-02-29", "date", "2024-02-29;"},
        {"2023-02-29", "string", "2023-02-29;"},
        {"2024-02-29 7", "string", "2024-02-29 7;"},
        {"2024-01-02\n2024-01-02 03:04:05\n2024-01-02T03:04:05.5+01:00", "timestamp",
         "2024-01-02 00:00:00;2024-01-02 03:04:05;2024-01-02 02:04:05.5;"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        nh_dataset dataset;
        put_file("in.csv", cases[i][0]);
        assert_ok(open_dataset("csv", "in.csv", INFER, NULL, &dataset));
        assert_false(dataset.provisional);
        assert_string_equal(first_type(&dataset), cases[i][1]);
        assert_rows(&dataset, cases[i][2]);
    }
}

static void a_late_value_widens_exactly_when_an_early_one_would(void **state NH_UNUSED) {
    const char *values[] = {"",
                            "7",
                            "007",
                            "3000000000",
                            "9007199254740993",
                            "99999999999999999999",
                            "1.5",
                            "true",
                            "2024-01-02",
                            "2024-01-02 03:04:05",
                            "n/a",
                            "1,5",
                            "1,234",
                            "1.234",
                            "1.234.567",
                            "31/01/2024",
                            "01/31/2024",
                            "01/02/2024",
                            "01/02/2024 3:04"};
    nh_options options = OPTIONS({"inferSchema", "true"}, {"sep", ";"});
    /* More files than a sample takes. */
    for (int i = 0; i < 32; i++)
        put_file(nh_arena_printf(&arena, "b%d.csv", i), "");
    for (size_t pair = 0; pair < NH_COUNT_OF(values) * NH_COUNT_OF(values); pair++) {
        const char *early = values[pair / NH_COUNT_OF(values)], *late = values[pair % NH_COUNT_OF(values)];
        nh_dataset whole, sampled;
        nh_batch expected, rows;
        reading first_column = {.columns = (size_t[]){0}, .column_count = 1};
        put_file("small.csv", nh_arena_printf(&arena, "%s;x\n%s;x\n", early, late));
        assert_ok(open_dataset("csv", "small.csv", options, NULL, &whole));
        assert_ok(read_dataset(&whole, &first_column, &expected));

        put_file("a.csv", nh_arena_printf(&arena, "%s;x\n", early));
        put_file("c.csv", nh_arena_printf(&arena, "%s;x\n", late));
        assert_ok(open_dataset("csv", "[abc]*.csv", options, NULL, &sampled));
        nh_status status = read_dataset(&sampled, &first_column, &rows);
        if (sampled.schema != whole.schema || status != NH_OK) {
            assert_true(sampled.provisional);
            assert_fails(status, "TYPE_WIDENED");
            settle_dataset(&sampled, 5);
            assert_ptr_equal(sampled.schema, whole.schema);
        }
        assert_ok(read_dataset(&sampled, &first_column, &rows));
        assert_batches_equal(&rows, &expected);
    }
}

static void surveys_a_large_file(void **state NH_UNUSED) {
    nh_bytes text = {0};
    for (int i = 0; i < 400000; i++)
        nh_bytes_printf(&text, "%d,%d\n", i, i);
    nh_bytes_put(&text, "1.5,2\n");
    put_bytes("in.csv", (nh_slice){text.data, text.size});
    nh_bytes_free(&text);
    nh_dataset dataset;
    nh_batch rows;
    assert_ok(open_dataset("csv", "in.csv", INFER, NULL, &dataset));
    assert_true(dataset.provisional);
    assert_ok(read_dataset(&dataset, &(reading){.columns = (size_t[]){1}, .column_count = 1}, &rows));
    assert_int_equal(rows.row_count, 400001);
    assert_fails(read_dataset(&dataset, &(reading){.split_bytes = 1 << 20}, &rows), "TYPE_WIDENED");
    settle_dataset(&dataset, 0);
    assert_string_equal(nh_type_label(dataset.schema).text, "struct<_c0:double,_c1:int>");
}

static void put_digits(uint64_t *seed, nh_bytes *text, size_t most) {
    for (size_t count = 1 + random_below(seed, most); count > 0; count--)
        nh_bytes_printf(text, "%zu", random_below(seed, 10));
}

static void parses_numbers_as_the_c_library_does(void **state NH_UNUSED) {
    enum { ROWS = 30000 };
    uint64_t seed = 1;
    nh_bytes text = {0};
    for (size_t i = 0; i < ROWS; i++) {
        nh_bytes_put(&text, random_below(&seed, 3) ? "" : "-");
        put_digits(&seed, &text, 18);
        nh_bytes_put(&text, random_below(&seed, 3) ? "," : ",-");
        put_digits(&seed, &text, 10);
        nh_bytes_put(&text, random_below(&seed, 5) ? "." : "");
        put_digits(&seed, &text, 10);
        nh_bytes_put(&text, "\n");
    }
    const char *written;
    assert_ok(nh_bytes_finish(&text, &arena, &written, &test_error));
    put_file("in.csv", written);
    const nh_field fields[] = {{"i", nh_type_of(NH_INT64)}, {"d", nh_type_of(NH_DOUBLE)}};
    const nh_type *schema;
    nh_dataset dataset;
    assert_ok(nh_type_struct(fields, 2, &schema, &test_error));
    assert_ok(open_dataset("csv", "in.csv", NO_OPTIONS, schema, &dataset));
    for (int avx2 = 0; avx2 < 2; avx2++) {
        nh_batch rows;
        nh_cpu_allow_avx2(avx2);
        assert_ok(read_dataset(&dataset, &(reading){0}, &rows));
        assert_int_equal(rows.row_count, ROWS);
        char *at = (char *)written;
        for (size_t i = 0; i < ROWS; i++) {
            int64_t integer = strtoll(at, &at, 10);
            double real = strtod(at + 1, &at);
            assert_int_equal(((int64_t *)rows.columns[0].values)[i], integer);
            assert_memory_equal((double *)rows.columns[1].values + i, &real, sizeof real);
        }
    }
}

/* One changed byte must never slip through a quick parser. */
static void refuses_damaged_values(void **state NH_UNUSED) {
    const struct {
        nh_kind kind;
        const char *text;
    } cases[] = {{NH_INT32, "-1234567"}, {NH_INT64, "1234567890123456"}, {NH_DOUBLE, "-1234.567890123"},
                 {NH_BOOLEAN, "false"},  {NH_DATE, "2024-01-02"},        {NH_TIMESTAMP, "2024-01-02 03:04:05"}};
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        const nh_type *schema;
        assert_ok(nh_type_struct(&(nh_field){"v", nh_type_of(cases[i].kind)}, 1, &schema, &test_error));
        for (size_t at = 0; cases[i].text[at]; at++) {
            for (const char *damage = "/;x\x10"; *damage; damage++) {
                /* A run of good rows, so that the damaged one meets the loops that take several at once. */
                const char *good = nh_arena_printf(&arena, "%s\n", cases[i].text);
                char *text = nh_arena_printf(&arena, "%s%s%s%s%s", good, good, good, good, good);
                text[strlen(good) * (at % 5) + at] = *damage;
                nh_dataset dataset;
                nh_batch rows;
                put_file("in.csv", text);
                assert_ok(open_dataset("csv", "in.csv", NO_OPTIONS, schema, &dataset));
                assert_fails(read_dataset(&dataset, &(reading){0}, &rows), "MALFORMED_RECORD_IN_PARSING");
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(infers_the_narrowest_type_that_loses_nothing),
        folder_test(a_late_value_widens_exactly_when_an_early_one_would), folder_test(surveys_a_large_file),
        folder_test(parses_numbers_as_the_c_library_does), folder_test(refuses_damaged_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
