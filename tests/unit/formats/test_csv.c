/* test_csv.c: syntax, headers, options and errors, each at every small split size. */
#include "files.h"

#define MALFORMED "MALFORMED_RECORD_IN_PARSING"
#define HEADER OPTIONS({"header", "true"})

static nh_dataset open_csv(const char *text, nh_options options, const nh_type *schema) {
    nh_dataset dataset;
    put_file("in.csv", text);
    assert_ok(open_dataset("csv", "in.csv", options, schema, &dataset));
    return dataset;
}

static void assert_table(nh_dataset dataset, const char *schema, const char *rows) {
    if (schema)
        assert_string_equal(nh_type_label(dataset.schema).text, schema);
    assert_rows(&dataset, rows);
}

static void reads_rfc_4180_and_what_people_save(void **state NH_UNUSED) {
    const char *cases[][2] = {
        {"", ""},
        {"\n\n", "~;~;"},
        {"a,b", "a|b;"},
        {"a,\r\n,\"\"\r\n", "a|~;~|;"},
        {"a,b\rc,d\r", "a|b;c|d;"},
        {"\xef\xbb\xbf\"a\",b\n", "a|b;"},
        {"\n\r\na,b\n\n  \nc,d\n\n", "a|b;c|d;"},
        {"\"a,\"\"b\"\"\",\"\r\n\n\"\n\"\"\"\",\"c\nd,e\nf\"", "a,\"b\"|\r\n\n;\"|c\nd,e\nf;"},
        {"5\" pipe,a\"\"b\n\"x\",6\"\n", "5\" pipe|a\"\"b;x|6\";"},
        {"a\\,\"b\\\"\n", "a\\|b\\;"},
        {"\na\n\n\"\"\n \n", "~;a;~;; ;"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++)
        assert_table(open_csv(cases[i][0], NO_OPTIONS, NULL), NULL, cases[i][1]);
}

static void follows_options(void **state NH_UNUSED) {
    assert_table(open_csv("a,b\t'c\t''d'\n", OPTIONS({"DELIMITER", "\\t"}, {"quote", "'"}), NULL), NULL, "a,b|c\t'd;");
    assert_table(open_csv("\"a,\"b\n", OPTIONS({"quote", ""}), NULL), NULL, "\"a|\"b;");
    assert_table(open_csv("\"a\\\",\\\\\",b\\,\"\\n\"\n", OPTIONS({"escape", "\\"}), NULL), NULL, "a\",\\|b\\|\\n;");
    assert_table(open_csv("a\1b\n", OPTIONS({"sep", "\\u0001"}), NULL), NULL, "a|b;");
    assert_table(open_csv("a,a,a1\n", HEADER, NULL), "struct<a0:string,a1_1:string,a1_2:string>", "");
    assert_table(open_csv("NA,\"NA\",,NB\n", OPTIONS({"nullValue", "NA"}), NULL), NULL, "~|NA|~|NB;");
    assert_table(open_csv("-9\n-8\n\"-9\"\n", OPTIONS({"nullValue", "-9"}, {"inferSchema", "true"}), NULL),
                 "struct<_c0:int>", "~;-8;~;");
    nh_dataset dataset;
    assert_fails(open_dataset("csv", "in.csv", OPTIONS({"heder", "true"}), NULL, &dataset), "UNSUPPORTED_OPTION");
    assert_message_has("did you mean \"header\"");
    const nh_option invalid[] = {{"header", "yes"}, {"sep", "|\n"},   {"sep", "\\|"}, {"sep", ""},
                                 {"mode", "x"},     {"lineSep", ","}, {"sep", "\""},  {"nullValue", ","}};
    for (size_t i = 0; i < NH_COUNT_OF(invalid); i++)
        assert_fails(open_dataset("csv", "in.csv", (nh_options){&invalid[i], 1}, NULL, &dataset), "INVALID_OPTION");
}

static void makes_names_usable(void **state NH_UNUSED) {
    assert_table(open_csv("\na,,A,\"b\"\"\"\n1,2,3,4\n", HEADER, NULL), NULL, "1|2|3|4;");
    const nh_type *schema = open_csv("a,,A,\"b\"\"\"\n", HEADER, NULL).schema;
    const char *names[] = {"a0", "_c1", "A2", "b\""};
    for (size_t i = 0; i < NH_COUNT_OF(names); i++)
        assert_string_equal(schema->fields[i].name, names[i]);
}

static const nh_type *two_ints(const char *first, const char *second) {
    const nh_type *schema;
    const nh_field fields[] = {{first, nh_type_of(NH_INT32)}, {second, nh_type_of(NH_INT8)}};
    assert_ok(nh_type_struct(fields, 2, &schema, &test_error));
    return schema;
}

static void matches_the_columns_of_files_by_name(void **state NH_UNUSED) {
    nh_dataset dataset;
    put_file("0.csv", "");
    put_file("1.csv", "a,b\n1,2\n");
    put_file("2.csv", "B,a\n4,3\n");
    put_file("3.csv", "a,c\n5,6\n");
    assert_ok(open_dataset(NULL, "[012].csv", NO_OPTIONS, NULL, &dataset));
    assert_table(dataset, "struct<a:int,b:int>", "1|2;3|4;");
    assert_ok(open_dataset("csv", "[12].csv", HEADER, two_ints("b", "a"), &dataset));
    assert_rows(&dataset, "2|1;4|3;");
    assert_ok(open_dataset("csv", "1.csv", HEADER, two_ints("x", "y"), &dataset));
    assert_rows(&dataset, "1|2;");
    assert_ok(open_dataset("csv", "[12].csv", HEADER, two_ints("x", "y"), &dataset));
    assert_read_fails(&dataset, MALFORMED, "2.csv\", line 1: the header differs");
    assert_ok(open_dataset("csv", "*.csv", HEADER, NULL, &dataset));
    assert_read_fails(&dataset, MALFORMED, "3.csv\", line 1: the header has other columns");
}

static void detects_the_separator_and_the_header(void **state NH_UNUSED) {
    const char *cases[][3] = {
        {"a,b\nx,y\n", "struct<a:string,b:string>", "x|y;"},
        {"a,b\n", "struct<a:string,b:string>", ""},
        {"x,1\ny,2\n", "struct<_c0:string,_c1:int>", "x|1;y|2;"},
        {"id,n,2024\n1,2,3\n", "struct<id:int,n:int,2024:int>", "1|2|3;"},
        {"k,2022,2023,2024\nx,1,2,3\n", "struct<k:string,2022:int,2023:int,2024:int>", "x|1|2|3;"},
        {"x,1999,2000\ny,1987,2003\n", "struct<_c0:string,_c1:int,_c2:int>", "x|1999|2000;y|1987|2003;"},
        {"007,Ann\n0120,Bob\n", "struct<_c0:string,_c1:string>", "007|Ann;0120|Bob;"},
        {"Ann,a@b.c\nBob,d@e.f\n", "struct<_c0:string,_c1:string>", "Ann|a@b.c;Bob|d@e.f;"},
        {"q1,01\nv1,5\n", "struct<q1:string,01:int>", "v1|5;"},
        {"a,\n1,\n", "struct<a:int,_c1:string>", "1|~;"},
        {"a;b\n1,5;2\n", "struct<a:double,b:int>", "1.5|2;"},
        {"\"a\"\t\"b\"\n\"x,y\"\t2\n", "struct<a:string,b:int>", "x,y|2;"},
        {"a\tb;c\n1\tx;y\n", "struct<a:int,b;c:string>", "1|x;y;"},
        {"a|b\n1|2\n", "struct<a:int,b:int>", "1|2;"},
        {"1;2;3,4\n5;6;7,8\n", "struct<_c0:string,_c1:int>", "1;2;3|4;5;6;7|8;"},
        {"a\nx;y\nz;w\n", "struct<a:string>", "x;y;z;w;"},
    };
    nh_dataset dataset;
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        put_file("in.csv", cases[i][0]);
        assert_ok(open_dataset(NULL, "in.csv", NO_OPTIONS, NULL, &dataset));
        assert_table(dataset, cases[i][1], cases[i][2]);
    }
    const char *refused[] = {"a;b\n1;2\n3\n", "a\n1\n2\nx,y\n3,4\n", "a,b\n1,2\n\nx,y,z\n3,4,5\n"};
    for (size_t i = 0; i < NH_COUNT_OF(refused); i++) {
        put_file("in.csv", refused[i]);
        assert_fails(open_dataset(NULL, "in.csv", NO_OPTIONS, NULL, &dataset), MALFORMED);
    }
    const char *doubtful[] = {"1,n/a\n2,3\n", "k,2023,2024\nx,5,6\n", "k,2024-01-31\nx,5\n", "Sales,,\na,b,c\nx,y,z\n"};
    for (size_t i = 0; i < NH_COUNT_OF(doubtful); i++) {
        put_file("in.csv", doubtful[i]);
        assert_fails(open_dataset(NULL, "in.csv", NO_OPTIONS, NULL, &dataset), "AMBIGUOUS_HEADER");
    }
    put_file("in.tsv", "a,b\tc\n");
    assert_ok(open_dataset("csv", "in.tsv", NO_OPTIONS, NULL, &dataset));
    assert_rows(&dataset, "a,b|c;");
}

static void names_the_line_of_a_malformed_row(void **state NH_UNUSED) {
    const char *cases[][2] = {
        {"5\n7,8\n", "line 5: expected 2 fields but found 1"},
        {"5,6,7", "line 5: expected 2 fields but found 3"},
        {"5,\"6\n7,8\n", "line 5: a quote is never closed"},
        {"\"5\"x,6\n", "line 5: text follows the closing quote"},
        {"5,6\n7,\xc3\n", "line 6: the byte 0xc3 is not UTF-8"},
        {"5,6\r1.5,8\n", "line 6: \"1.5\" in the column \"a\" is not a valid int"},
        {"5,128\n", "line 5: \"128\" in the column \"b\" is not a valid tinyint"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        const char *text = nh_arena_printf(&arena, "\"x\ny\",z\r\n\n3,4\n%s", cases[i][0]);
        nh_dataset dataset = open_csv(text, HEADER, two_ints("a", "b"));
        assert_read_fails(&dataset, MALFORMED, cases[i][1]);
    }
}

static void assert_oversize_refused(const char *start, char filler, size_t size, const char *message) {
    char *text = memset(nh_arena_take(&arena, size), filler, size);
    memcpy(text, start, strlen(start)); /* NOLINT(bugprone-not-null-terminated-result): it is a slice. */
    put_bytes("in.csv", (nh_slice){text, size});
    nh_dataset dataset;
    assert_fails(open_dataset("csv", "in.csv", NO_OPTIONS, NULL, &dataset), MALFORMED);
    assert_message_has(message);
}

static void refuses_records_past_the_limits(void **state NH_UNUSED) {
    assert_oversize_refused("", ',', 100000, "more than 100000 fields");
    assert_oversize_refused("", ',', 1 << 20, "more than 100000 fields");
    assert_oversize_refused("\"", '\n', 65 << 20, "longer than 64 MiB; is a quote never closed?");
}

static void survives_every_failed_allocation(void **state NH_UNUSED) {
    put_file("in.csv", "a;a;2020\n\"x\"\"\";;1\n");
    for (size_t nth = 1;; nth++) {
        nh_dataset dataset;
        nh_batch batch;
        nh_fail_allocation(nth);
        bool done = open_dataset(NULL, "in.csv", NO_OPTIONS, NULL, &dataset) == NH_OK &&
                    read_dataset(&dataset, &(reading){0}, &batch) == NH_OK;
        if (!nh_fail_allocation(0)) {
            assert_true(done);
            break;
        }
        assert_fails(done ? NH_OK : NH_FAILED, "OUT_OF_MEMORY");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(reads_rfc_4180_and_what_people_save),
                                       folder_test(follows_options),
                                       folder_test(makes_names_usable),
                                       folder_test(matches_the_columns_of_files_by_name),
                                       folder_test(detects_the_separator_and_the_header),
                                       folder_test(names_the_line_of_a_malformed_row),
                                       folder_test(refuses_records_past_the_limits),
                                       folder_test(survives_every_failed_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
