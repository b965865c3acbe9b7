/* test_csv_exports.c: files as people and spreadsheets save them, and Spark's options, at every small split size. */
#include "files.h"
#include "formats/csv/csv.h"

#define MALFORMED "MALFORMED_RECORD_IN_PARSING"
#define AS_SPARK                                                                                                       \
    {"header", "true"}, { "inferSchema", "true" }

/* With no format, everything is detected. */
static nh_dataset open_text(const char *format, const char *text, nh_options options, const nh_type *schema) {
    nh_dataset dataset;
    put_file("in.csv", text);
    assert_ok(open_dataset(format, "in.csv", options, schema, &dataset));
    return dataset;
}

static void assert_table(nh_dataset dataset, const char *columns, const char *rows) {
    assert_string_equal(nh_type_label(dataset.schema).text, nh_arena_printf(&arena, "struct<%s>", columns));
    assert_rows(&dataset, rows);
}

static void assert_refused(nh_dataset dataset, const char *condition, const char *message) {
    assert_read_fails(&dataset, condition, message);
}

static void reads_exports_alike_from_sql_and_spark(void **state NH_UNUSED) {
    const char *texts[] = {
        "a;b\r\n;\r\nx;1\r\n\r\n;;;\r\ny;2\r\n ;",
        "\xef\xbb\xbfsep=|\na|b\nx|1\ny|2\n",
        "\ufeffa;b\nx;1\n;\ny;2\n",
        "Sales\na\tb\nx\t1\ny\t2\n",
        "\"Sales\" report, by region, 2024\n2024-01-31\n\na,b\nx,1\ny,2\n",
        "Sales report,\n,\na,b\nx,1\ny,2\n,\n",
        "# Source: a;b\n# By: c\na;b\nx;1\ny;2\n",
        "Exported: 2024-01-02, 10:00\nBy me\na,b\nx,1\ny,2\n",
        "a,b\nx,1,\ny,2,\n",
        "a,b,,\nx,1\ny,2\n",
    };
    for (size_t i = 0; i < NH_COUNT_OF(texts); i++) {
        assert_table(open_text(NULL, texts[i], NO_OPTIONS, NULL), "a:string,b:int", "x|1;y|2;");
        assert_table(open_text("csv", texts[i], OPTIONS(AS_SPARK), NULL), "a:string,b:int", "x|1;y|2;");
    }
    assert_table(open_text(NULL, "a;b\n1\u00a0200;1 200\n3;3\n", NO_OPTIONS, NULL), "a:double,b:string",
                 "1200.0|1 200;3.0|3;");
    assert_table(open_text(NULL, " a , b\nx,1\n", NO_OPTIONS, NULL), "a:string,b:int", "x|1;");
    assert_table(open_text(NULL, "1,2,3\n\"\na,b\nx,1\n", OPTIONS({"skipRows", "2"}), NULL), "a:string,b:int", "x|1;");
}

static void keeps_every_row_of_a_well_formed_file(void **state NH_UNUSED) {
    const char *cases[][3] = {
        {"a,b\n,\nx,1\n,\n", "a:string,b:int", "~|~;x|1;~|~;"},
        {"a;b\n;\nx;1\n;\n", "a:string,b:int", "~|~;x|1;~|~;"},
        {"a,\nx,y\nz,1\n", "a:string,_c1:string", "x|y;z|1;"},
        {"a,,\nx,n/a,n/a\nz,1,2\n", "a:string,_c1:string,_c2:string", "x|n/a|n/a;z|1|2;"},
        {"# a,b\nx,absent\ny,1\n", "# a:string,b:string", "x|absent;y|1;"},
        {"1: a, 2: b\nx,absent\ny,1\n", "1: a:string, 2: b:string", "x|absent;y|1;"},
        {"a,,\nx,y,20.5\nz,1,2\n", "a:string,_c1:string,_c2:double", "x|y|20.5;z|1|2.0;"},
        {"a\nb\nc\nx|y\n1|2\n", "a:string", "b;c;x|y;1|2;"},
        {"a\nx|y\nz|w\n", "a:string", "x|y;z|w;"},
        {"a,b\n\"1,5\",31/01/2024\n", "a:string,b:string", "1,5|31/01/2024;"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++)
        assert_table(open_text("csv", cases[i][0], OPTIONS(AS_SPARK), NULL), cases[i][1], cases[i][2]);
    assert_table(open_text("csv", "a;b\nc\nd\n", NO_OPTIONS, NULL), "_c0:string", "a;b;c;d;");
    assert_table(open_text("csv", "\n\n", OPTIONS({"inferSchema", "true"}), NULL), "_c0:string", "~;~;");
    const nh_options permissive = OPTIONS({"header", "true"}, {"mode", "PERMISSIVE"});
    assert_table(open_text("csv", "a\nb\n\nc, d\n", permissive, NULL), "a:string", "b;~;c;");
    assert_table(open_text("csv", "a\nb\n\nc,d\ne\n", permissive, NULL), "a:string", "b;~;c;e;");
    assert_table(open_text("csv", "sep=;\nb\n", OPTIONS({"skipRows", "0"}), NULL), "_c0:string", "sep=;;b;");
    assert_table(open_text("csv", "a;b\n", OPTIONS({"sep", ","}), NULL), "_c0:string", "a;b;");
    assert_refused(open_text("csv", "name\nSmith, J\nDoe, J\n", OPTIONS({"header", "true"}), NULL), MALFORMED,
                   "skipRows");
    assert_refused(open_text("csv", "Sales\n\na,b\n1,2\n", OPTIONS({"sep", ","}), NULL), MALFORMED, "line 3");
    assert_refused(open_text("csv", "a, b\n1, \"x, y\"\n", NO_OPTIONS, NULL), MALFORMED, "ignoreLeadingWhiteSpace");
    nh_dataset dataset;
    put_file("in.csv", "Who,,Sums\na,b,c\nx,y,1\n");
    assert_fails(open_dataset(NULL, "in.csv", NO_OPTIONS, NULL, &dataset), "AMBIGUOUS_HEADER");
}

static void finds_the_title_of_each_file(void **state NH_UNUSED) {
    nh_dataset dataset;
    put_file("1.csv", "January\na,b\nx,1\n");
    put_file("2.csv", "b,a\n2,y\n");
    put_file("3.csv", "March\nno sales\na,b\n");
    assert_ok(open_dataset(NULL, "*.csv", NO_OPTIONS, NULL, &dataset));
    assert_table(dataset, "a:string,b:int", "x|1;y|2;");
}

static void reads_spellings_that_leave_no_doubt(void **state NH_UNUSED) {
    const char *cases[][3] = {
        {"1,5;1,234\n-2;1\n1.234;\n", "a:double,b:double", "1.5|1.234;-2.0|1.0;1234.0|~;"},
        {"1.234,5;0,125\n1\xc2\xa0"
         "234,5;1,5E+3\n",
         "a:double,b:double", "1234.5|0.125;1234.5|1500.0;"},
        {"1.5;1,234\n1.234;1\n", "a:double,b:string", "1.5|1,234;1.234|1;"},
        {"1,5;192.168.100.200\n1.5;\n", "a:string,b:string", "1,5|192.168.100.200;1.5|~;"},
        {"01/02/2024;3/4/2024\n31/01/2024;\n", "a:date,b:date", "2024-02-01|2024-04-03;2024-01-31|~;"},
        {"1/2/2024 12:05 AM;01.02.2024\n1/31/2024;2024/3/4\n", "a:timestamp,b:date",
         "2024-01-02 00:05:00|2024-02-01;2024-01-31 00:00:00|2024-03-04;"},
        {"31-Jan-2024;1/13/2024\nMarch 4, 2024;13/1/2024\n", "a:date,b:string",
         "2024-01-31|1/13/2024;2024-03-04|13/1/2024;"},
        {"31/01/24;2024.1.3\n", "a:string,b:string", "31/01/24|2024.1.3;"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++)
        assert_table(open_text(NULL, nh_arena_printf(&arena, "a;b\n%s", cases[i][0]), NO_OPTIONS, NULL), cases[i][1],
                     cases[i][2]);
}

static void names_a_doubt_and_the_option_that_settles_it(void **state NH_UNUSED) {
    const char *dates = "a;b\nx;01/01/2024\ny;01/02/2024\n", *numbers = "a;b\nx;1\ny;1,234\n";
    assert_refused(open_text(NULL, dates, NO_OPTIONS, NULL), "AMBIGUOUS_VALUE", "line 3: \"01/02/2024\"");
    assert_message_has("dateFormat");
    assert_table(open_text(NULL, dates, OPTIONS({"dateFormat", "M/d/yyyy"}), NULL), "a:string,b:date",
                 "x|2024-01-01;y|2024-01-02;");
    assert_refused(open_text(NULL, numbers, NO_OPTIONS, NULL), "AMBIGUOUS_VALUE", "locale");
    assert_refused(open_text(NULL, "a;b\n1,5;1.234\n", NO_OPTIONS, NULL), "AMBIGUOUS_VALUE", "locale");
    assert_refused(open_text(NULL, "a;b\nx;1.200\n", NO_OPTIONS, NULL), "AMBIGUOUS_VALUE", "locale");
    assert_refused(open_text(NULL, "a|b\nx|1.200\ny|7\n", NO_OPTIONS, NULL), "AMBIGUOUS_VALUE", "locale");
    assert_table(open_text(NULL, "a|b\nx|1.200\n", NO_OPTIONS, NULL), "a:string,b:double", "x|1.2;");
    assert_table(open_text(NULL, "a;b\n0.5;1.200\n", NO_OPTIONS, NULL), "a:double,b:double", "0.5|1.2;");
    assert_table(open_text(NULL, numbers, OPTIONS({"locale", "fr"}), NULL), "a:string,b:double", "x|1.0;y|1.234;");
    assert_table(open_text(NULL, numbers, OPTIONS({"locale", "en-US"}), NULL), "a:string,b:string", "x|1;y|1,234;");
    assert_table(open_text(NULL, numbers, OPTIONS({"sep", ";"}), NULL), "a:string,b:string", "x|1;y|1,234;");
}

static void reads_thousands_into_a_given_decimal(void **state NH_UNUSED) {
    const nh_type *schema;
    assert_ok(nh_type_struct(&(nh_field){"a", nh_type_decimal(9, 2)}, 1, &schema, &test_error));
    assert_table(open_text("csv", "\"-1,234.5\"\n\"1,234,567\"\n", NO_OPTIONS, schema), "a:decimal(9,2)",
                 "-1234.50;1234567.00;");
    assert_refused(open_text("csv", "\"1,234\"\n", NO_OPTIONS, schema), MALFORMED, "locale");
    assert_table(open_text("csv", "\"1,234\"\n", OPTIONS({"locale", "en-US"}), schema), "a:decimal(9,2)", "1234.00;");
    assert_refused(open_text("csv", "\"1,5\"\n", OPTIONS({"locale", "en-US"}), schema), MALFORMED, "1,5");
}

static void follows_the_options_of_syntax(void **state NH_UNUSED) {
    const struct {
        nh_options options;
        const char *text, *rows;
    } cases[] = {
        {OPTIONS({"sep", "||"}), "a||\"b||\n\"\r\n|c|||d|\n||", "a|b||\n;|c||d|;~|~;"},
        {OPTIONS({"sep", "\xc2\xa7"}), "\xc2\xa9\xc2\xa7z\n", "\xc2\xa9|z;"},
        {OPTIONS({"comment", "#"}), "#,\"\na,#b\n#c\n\"\n#\",d\n#", "a|#b;\n#|d;"},
        {OPTIONS({"comment", "#"}), "#a\nb\n#c\n", "b;"},
        {OPTIONS({"lineSep", "~"}), "a,\"~\"~b\n,c~", "a|~;b\n|c;"},
        {OPTIONS({"lineSep", "~~"}), "a,b~~~c,d", "a|b;~c|d;"},
        {OPTIONS({"ignoreLeadingWhiteSpace", "true"}), " a , \" b,\" , \n", "a | b,|~;"},
        {OPTIONS({"ignoreTrailingWhiteSpace", "true"}), " a ,\"b \" \n", " a|b ;"},
        {OPTIONS({"escape", "\\"}, {"charToEscapeQuoteEscaping", "\\"}), "\"a\\\\\"\n", "a\\;"},
        {OPTIONS({"emptyValue", "E"}), "\"\",\n", "E|~;"},
        {OPTIONS({"unescapedQuoteHandling", "stop_at_delimiter"}), "\"a\"b,\"c \"d\" e\"\n", "\"a\"b|\"c \"d\" e\";"},
        {OPTIONS({"inferSchema", "true"}, {"nanValue", "?"}, {"negativeInf", "-9.9"}), "?\n-9.9\n1\n",
         "NaN;-Infinity;1.0;"},
        {OPTIONS({"inferSchema", "true"}, {"preferDate", "false"}, {"timeZone", "+01:00"}), "2024-01-02\n",
         "2024-01-01 23:00:00;"},
        {OPTIONS({"inferSchema", "true"}, {"timestampFormat", "d.M.yy H"}), "2.1.24 3\n", "2024-01-02 03:00:00;"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++) {
        nh_dataset dataset = open_text("csv", cases[i].text, cases[i].options, NULL);
        assert_rows(&dataset, cases[i].rows);
    }
    assert_refused(open_text("csv", "\xc3\xa9\xc3\xa9\nabc\n", OPTIONS({"maxCharsPerColumn", "2"}), NULL), MALFORMED,
                   "line 2: a field has more than 2");
    assert_table(open_text("text", "a\r\nb;;c", OPTIONS({"lineSep", ";"}), NULL), "value:string", "a\r\nb;;c;");
    assert_table(open_text("text", "a|||b||", OPTIONS({"lineSep", "||"}), NULL), "value:string", "a;|b;");
    assert_table(open_text("text", "a\r\nb\n", OPTIONS({"wholetext", "true"}), NULL), "value:string", "a\r\nb\n;");
}

static void keeps_or_drops_malformed_rows(void **state NH_UNUSED) {
    const char *text = "a,b\n1,x\n2\n3,y,z\nq,w\n5,v\n";
    const nh_field fields[] = {
        {"bad", nh_type_of(NH_STRING)}, {"a", nh_type_of(NH_INT32)}, {"b", nh_type_of(NH_STRING)}};
    const nh_type *with_bad, *schema;
    assert_ok(nh_type_struct(fields, 3, &with_bad, &test_error));
    assert_ok(nh_type_struct(fields + 1, 2, &schema, &test_error));
    nh_dataset kept =
        open_text("csv", text,
                  OPTIONS({"header", "true"}, {"mode", "PERMISSIVE"}, {"columnNameOfCorruptRecord", "bad"}), with_bad);
    assert_rows(&kept, "~|1|x;2|2|~;3,y,z|3|y;q,w|~|w;~|5|v;");
    nh_dataset dropped = open_text("csv", text, OPTIONS({"header", "true"}, {"mode", "DROPMALFORMED"}), schema);
    assert_rows(&dropped, "1|x;5|v;");
    nh_batch rows;
    assert_ok(read_dataset(&dropped, &(reading){.columns = (size_t[]){1}, .column_count = 1}, &rows));
    assert_string_equal(show_rows(&rows), "x;v;");
    assert_table(open_text("csv", "b,a\n1,2\n", OPTIONS({"header", "true"}, {"enforceSchema", "true"}), schema),
                 "a:int,b:string", "1|2;");
    assert_refused(open_text("csv", "b,a\n1,2\n", OPTIONS({"header", "true"}, {"enforceSchema", "false"}), schema),
                   MALFORMED, "other columns than the schema");
}

static void writes_as_the_options_say(void **state NH_UNUSED) {
    nh_dataset dataset = open_text(NULL, "a,b,c,d,e\n#x|,q\"r ,\"\",,2024-01-31\n", NO_OPTIONS, NULL);
    const struct {
        nh_options options;
        const char *text;
    } cases[] = {
        {OPTIONS({"quoteAll", "true"}), "\"#x|\",\"q\"\"r \",\"\",,\"2024-01-31\"\n"},
        {OPTIONS({"escapeQuotes", "false"}, {"comment", "#"}, {"ignoreTrailingWhiteSpace", "true"}, {"emptyValue", "E"},
                 {"dateFormat", "d/M"}),
         "\"#x|\",q\"r,E,,31/1\n"},
        {OPTIONS({"emptyValue", "\"\""}, {"multiLine", "true"}), "#x|,\"q\"\"r \",\"\",,2024-01-31\n"},
        {OPTIONS({"quote", ""}), "#x|,q\"r ,,,2024-01-31\n"},
        {OPTIONS({"sep", "||"}, {"lineSep", "\r\n"}), "\"#x|\"||\"q\"\"r \"||\"\"||||2024-01-31\r\n"},
    };
    nh_batch rows;
    assert_ok(read_dataset(&dataset, &(reading){0}, &rows));
    for (size_t i = 0; i < NH_COUNT_OF(cases); i++)
        assert_string_equal(write_batch("csv", cases[i].options, dataset.schema, NULL, &rows).data, cases[i].text);
    assert_fails(nh_format_csv.check_write(dataset.schema, OPTIONS({"emptyValue", "a,b"}), &test_error),
                 "INVALID_OPTION");
    assert_string_equal(
        write_batch("csv", OPTIONS({"quote", ""}, {"sep", "\\u0001"}), dataset.schema, NULL, &rows).data,
        "#x|\1q\"r \1\1\0012024-01-31\n");
    const char *one_column = "\"a;b\"\n\n\"\"\n\"c;d\"\n";
    dataset = open_text("csv", one_column, NO_OPTIONS, NULL);
    assert_rows(&dataset, "a;b;~;;c;d;");
    assert_ok(read_dataset(&dataset, &(reading){0}, &rows));
    assert_string_equal(write_batch("csv", NO_OPTIONS, dataset.schema, NULL, &rows).data, one_column);
    assert_string_equal(write_batch("text", OPTIONS({"lineSep", "<>"}), dataset.schema, NULL, &rows).data,
                        "a;b<><><>c;d<>");
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(reads_exports_alike_from_sql_and_spark),
                                       folder_test(keeps_every_row_of_a_well_formed_file),
                                       folder_test(finds_the_title_of_each_file),
                                       folder_test(reads_spellings_that_leave_no_doubt),
                                       folder_test(names_a_doubt_and_the_option_that_settles_it),
                                       folder_test(reads_thousands_into_a_given_decimal),
                                       folder_test(follows_the_options_of_syntax),
                                       folder_test(keeps_or_drops_malformed_rows),
                                       folder_test(writes_as_the_options_say)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
