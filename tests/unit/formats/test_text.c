/* test_text.c: lines, at every split point. */
#include "base/cpu.h"
#include "files.h"

static nh_dataset open_text(nh_slice bytes) {
    nh_dataset dataset;
    put_bytes("in.txt", bytes);
    assert_ok(open_dataset(NULL, "in.txt", NO_OPTIONS, NULL, &dataset));
    return dataset;
}

static void reads_every_line_ending(void **state NH_UNUSED) {
    const char *cases[][2] = {
        {"", ""},
        {"\n", ";"},
        {"a", "a;"},
        {"a\r", "a;"},
        {"a\nb\r\nc\rd", "a;b;c;d;"},
        {"\r\r\n\n\r\"a,\n", ";;;;\"a,;"},
        {"\xef\xbb\xbf", ""},
        {"\xef\xbb\xbfé\n東\n", "é;東;"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        nh_dataset dataset = open_text(nh_slice_of(cases[i][0]));
        assert_rows(&dataset, cases[i][1]);
    }
}

static void round_trips_lines_longer_than_a_block(void **state NH_UNUSED) {
    for (uint64_t round = 0, seed = 1; round < 12; round++) {
        nh_bytes given = {0}, expected = {0};
        while (given.size < 600000) {
            size_t length = 1 + random_below(&seed, random_below(&seed, 3000) ? 20 : 200000);
            const char *letter = random_below(&seed, 9) ? "x" : "é";
            for (size_t i = 0; i < length; i++) {
                nh_bytes_put(&given, letter);
                nh_bytes_put(&expected, letter);
            }
            nh_bytes_put(&given, (const char *[]){"\n", "\r\n", "\r"}[random_below(&seed, 3)]);
            nh_bytes_put(&expected, "\n");
        }
        nh_dataset dataset = open_text((nh_slice){given.data, given.size});
        nh_batch lines;
        nh_cpu_allow_avx2(round % 2);
        assert_ok(read_dataset(&dataset, &(reading){.split_bytes = 1000 + random_below(&seed, 500000)}, &lines));
        nh_slice written = write_batch("text", NO_OPTIONS, dataset.schema, NULL, &lines);
        assert_int_equal(nh_slice_compare(written, (nh_slice){expected.data, expected.size}), 0);
        nh_bytes_free(&given);
        nh_bytes_free(&expected);
    }
}

static void names_the_line_of_a_bad_byte(void **state NH_UNUSED) {
    nh_dataset dataset = open_text(nh_slice_of("a\r\nb\rc\ncaf\xe9\nd\n"));
    assert_read_fails(&dataset, "MALFORMED_RECORD_IN_PARSING", "in.txt\", line 4: the byte 0xe9");
}

static void writes_one_printable_column(void **state NH_UNUSED) {
    const nh_format *text;
    const nh_field fields[] = {{"n", nh_type_of(NH_INT32)}, {"bytes", nh_type_of(NH_BINARY)}};
    const nh_type *schema;
    nh_batch batch = {1, 1, &(nh_vector){0}};
    assert_ok(nh_format_find("TEXT", &text, &test_error));
    assert_ok(nh_type_struct(fields, 1, &schema, &test_error));
    assert_ok(nh_vector_scalar(&arena, fields[0].type, &(int32_t){-7}, batch.columns, &test_error));
    assert_string_equal(write_batch("text", NO_OPTIONS, schema, NULL, &batch).data, "-7\n");
    assert_fails(text->check_write(schema, OPTIONS({"wholetext", ";"}), &test_error), "UNSUPPORTED_OPTION");
    for (size_t first = 0; first < 2; first++) {
        assert_ok(nh_type_struct(fields + first, 2 - first, &schema, &test_error));
        assert_fails(text->check_write(schema, NO_OPTIONS, &test_error), "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(reads_every_line_ending), folder_test(round_trips_lines_longer_than_a_block),
        folder_test(names_the_line_of_a_bad_byte), folder_test(writes_one_printable_column)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
