/* JSON files: layouts, inference, options and faults at every small split size, and round trips of random data. */
#include "data/json_read.h"
#include "files.h"

static nh_dataset open_json(const char *text, nh_options options, const nh_type *schema) {
    nh_dataset dataset;
    put_file("in.json", text);
    assert_ok(open_dataset(NULL, "in.json", options, schema, &dataset));
    return dataset;
}

static void assert_inferred(const char *text, nh_options options, const char *type, const char *rows) {
    nh_dataset dataset = open_json(text, options, NULL);
    assert_string_equal(nh_type_label(dataset.schema).text, type);
    assert_rows(&dataset, rows);
}

/* A bigint named a, and a string with the given name. */
static const nh_type *number_and(const char *name) {
    const nh_type *schema;
    assert_ok(nh_type_struct((nh_field[]){{"a", nh_type_of(NH_INT64)}, {name, nh_type_of(NH_STRING)}}, 2, &schema,
                             &test_error));
    return schema;
}

static void every_layout_gives_the_same_rows(void **state NH_UNUSED) {
    static const char *const layouts[] = {
        "{\"a\":1,\"b\":\"x\"}\n{\"a\":2}\n",
        "\xef\xbb\xbf{\"b\": \"x\", \"a\": 1}\r\n\r\n  \r\n\xef\xbb\xbf{\"a\": 2, \"b\": null}",
        "{\"a\":1,\"b\":\"x\"}\r{\"a\":2}\r",
        "{\"a\":1,\"b\":\"x\"}{\"a\":2}",
        "{\"a\":1,\"b\":\"x\"},\n{\"a\":2},\n",
        "[{\"a\":1,\"b\":\"x\"},{\"a\":2}]",
        "[\n  {\n    \"a\": 1,\n    \"b\": \"x\"\n  },\n  {\n    \"a\": 2\n  }\n]\n",
        "[]\n[{\"a\":1,\"b\":\"x\"}]\n[ ]\n[{\"a\":2}]\n",
        "{\n\"a\":\n1,\"b\":\"x\"\n}\n{\n\"a\":2}",
        "{\"\\u0061\":1,'b':'\\u0078'}\n{\"a\":7,\"a\":2}",
    };
    for (size_t i = 0; i < NH_COUNT_OF(layouts); i++)
        assert_inferred(layouts[i], NO_OPTIONS, "struct<a:bigint,b:string>", "1|x;2|~;");
}

static void inner_objects_are_not_taken_for_records(void **state NH_UNUSED) {
    assert_inferred("[{\"a\":[{\"a\":1},{\"a\":2},{\"a\":3}]},{\"a\":[]}]", NO_OPTIONS,
                    "struct<a:array<struct<a:bigint>>>", "[{1}, {2}, {3}];[];");
    assert_inferred("{\"a\":[\n{\"a\":1},\n{\"a\":2}\n]}\n{\"a\":null}\n", NO_OPTIONS,
                    "struct<a:array<struct<a:bigint>>>", "[{1}, {2}];~;");
}

/* Two values of one field, its type, and the rows. */
static const char *const mixes[][4] = {
    {"1", "1.5", "double", "1.0;1.5;"},
    {"1", "\"n/a\"", "string", "1;n/a;"},
    {"1.50", "true", "string", "1.50;true;"},
    {"null", "3", "bigint", "~;3;"},
    {"1", "12345678901234567890", "decimal(20,0)", "1;12345678901234567890;"},
    {"0.5", "9007199254740993", "string", "0.5;9007199254740993;"},
    {"9007199254740993", "0.5", "string", "9007199254740993;0.5;"},
    {"1", "1234567890123456789012345678901234567890", "string", "1;1234567890123456789012345678901234567890;"},
    {"[]", "[1,2.5]", "array<double>", "[];[1.0, 2.5];"},
    {"{\"x\":1}", "{\"y\":true}", "struct<x:bigint,y:boolean>", "{1, null};{null, true};"},
    {"[1]", "{\"x\": 1}", "string", "[1];{\"x\": 1};"},
};

static void types_hold_every_value(void **state NH_UNUSED) {
    for (size_t i = 0; i < NH_COUNT_OF(mixes); i++)
        assert_inferred(nh_arena_printf(&arena, "{\"v\":%s}\n{\"v\":%s}\n", mixes[i][0], mixes[i][1]), NO_OPTIONS,
                        nh_arena_printf(&arena, "struct<v:%s>", mixes[i][2]), mixes[i][3]);
}

/* Too long for all of it to be sampled. */
static nh_dataset open_long(const char *usual, const char *last) {
    nh_bytes text = {0};
    while (text.size <= 1 << 20)
        nh_bytes_printf(&text, "{\"v\":%s%500s}\n", usual, "");
    nh_bytes_printf(&text, "{\"v\":%s}\n", last);
    const char *whole;
    assert_ok(nh_bytes_finish(&text, &arena, &whole, &test_error));
    nh_dataset dataset = open_json(whole, NO_OPTIONS, NULL);
    assert_true(dataset.provisional);
    return dataset;
}

static void only_a_surprise_needs_a_survey(void **state NH_UNUSED) {
    nh_batch rows;
    for (size_t i = 0; i < NH_COUNT_OF(mixes); i++) {
        nh_dataset dataset = open_long(mixes[i][0], mixes[i][0]);
        assert_ok(read_dataset(&dataset, &(reading){0}, &rows));
        dataset = open_long(mixes[i][0], mixes[i][1]);
        assert_fails(read_dataset(&dataset, &(reading){0}, &rows), "TYPE_WIDENED");
        settle_dataset(&dataset, 300000);
        assert_string_equal(nh_type_label(dataset.schema->fields[0].type).text, mixes[i][2]);
    }
    nh_dataset dataset = open_long("1", "1,\"late\":2");
    assert_fails(read_dataset(&dataset, &(reading){0}, &rows), "TYPE_WIDENED");
}

static void options_change_what_is_inferred(void **state NH_UNUSED) {
    const char *text = "{\"a\":1.50,\"b\":null,\"c\":\"2024-01-31T09:30:00Z\"}";
    assert_inferred(text, OPTIONS({"prefersDecimal", "true"}, {"dropFieldIfAllNull", "true"}),
                    "struct<a:decimal(3,2),c:string>", "1.50|2024-01-31T09:30:00Z;");
    assert_inferred(text, OPTIONS({"primitivesAsString", "true"}, {"inferTimestamp", "true"}),
                    "struct<a:string,b:string,c:timestamp>", "1.50|~|2024-01-31 09:30:00;");
    assert_inferred(
        "// a\n{a: /* {\n{ */ 007}\n{a:8}",
        OPTIONS({"allowComments", "true"}, {"allowUnquotedFieldNames", "true"}, {"allowNumericLeadingZeros", "true"}),
        "struct<a:bigint>", "7;8;");
    assert_fails(open_dataset(NULL, "in.json", OPTIONS({"header", "true"}), NULL, &(nh_dataset){0}),
                 "UNSUPPORTED_OPTION");
    assert_message_has("header");
}

static void faults_name_their_line(void **state NH_UNUSED) {
    static const char *const faults[][2] = {
        {"{\"a\":1}\n{\"a\":2", "line 2: the file ends inside this record"},
        {"[{\"a\":1},\n{\"a\":2}", "line 2: the file ends inside an array"},
        {"{\"a\":1}\n{\"a\":2\n{\"a\":3}\n", "line 2: malformed JSON"},
        {"{\"a\":1}\r\n\r\n{\"unused\":[1,]}\r\n", "line 3: malformed JSON"},
        {"[\n  {\n    \"a\": 1,\n    \"b\": oops\n  }\n]", "line 4: malformed JSON"},
        {"[{\"a\":1}\n{\"a\":2}]", "line 2: expected a comma"},
        {"[{\"a\":1},\n]", "line 2: malformed JSON (no comma may follow the last item)"},
        {"{\"a\":1,}", "line 1: malformed JSON (no comma may follow the last item)"},
        {"// remark\n{\"a\":1}", "line 1: malformed JSON (the option \"allowComments\" accepts it)"},
        {"{\"b\":\"\t\"}", "line 1: malformed JSON (the option \"allowUnquotedControlChars\" accepts it)"},
        {"{\"a\":1}\n5\n", "line 2: a record must be an object"},
        {"{\"a\":1}\n{\"b\":\"caf\xe9\"}\n", "line 2: the byte 0xe9 is not UTF-8"},
        {"{\"a\":1}\n{\"a\":1.5}\n", "line 2: the field \"a\" is of type bigint"},
    };
    for (size_t i = 0; i < NH_COUNT_OF(faults); i++) {
        nh_dataset dataset = open_json(faults[i][0], NO_OPTIONS, number_and("b"));
        assert_read_fails(&dataset, "MALFORMED_RECORD_IN_PARSING", faults[i][1]);
    }
}

static void modes_keep_or_drop_malformed_records(void **state NH_UNUSED) {
    const char *text = "{\"a\":1}\n{\"a\":\n{\"a\":3}\n{\"a\":true}\n7\n{\"a\":6";
    nh_dataset dataset = open_json(text, OPTIONS({"mode", "permissive"}), number_and("_corrupt_record"));
    assert_rows(&dataset, "1|~;~|{\"a\":;3|~;~|{\"a\":true};~|7;~|{\"a\":6;");
    dataset = open_json(text, OPTIONS({"mode", "DROPMALFORMED"}), number_and("b"));
    assert_rows(&dataset, "1|~;3|~;");
    assert_inferred("{\"a\":1}\noops\n", OPTIONS({"mode", "PERMISSIVE"}), "struct<_corrupt_record:string,a:bigint>",
                    "~|1;oops|~;");
}

static void limits_are_errors(void **state NH_UNUSED) {
    nh_bytes text = {0};
    for (int i = 0; i <= 10000; i++)
        nh_bytes_printf(&text, "{\"k%d\":1}\n", i);
    put_bytes("wide.json", (nh_slice){text.data, text.size});
    assert_fails(open_dataset(NULL, "wide.json", NO_OPTIONS, NULL, &(nh_dataset){0}), "LIMIT_EXCEEDED");
    text.size = 0;
    for (int i = 0; i < 100000; i++)
        nh_bytes_put(&text, "{\"a\":");
    put_bytes("deep.json", (nh_slice){text.data, text.size});
    nh_bytes_free(&text);
    assert_fails(open_dataset(NULL, "deep.json", NO_OPTIONS, NULL, &(nh_dataset){0}), "MALFORMED_RECORD_IN_PARSING");
    assert_message_has("1000 deep");
}

static const nh_type *random_readable_type(uint64_t *seed) {
    for (;;) {
        const nh_type *type = random_type(seed, 3);
        if (nh_json_check_type(type, &test_error) == NH_OK)
            return type;
    }
}

static void random_rows_read_back(void **state NH_UNUSED) {
    static const char *const names[] = {"a", "b \"quoted\"", "\xc3\xa9\n",
                                        "a name that is too long for any key's lead to hold"};
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        size_t count = 1 + random_below(&seed, NH_COUNT_OF(names));
        const nh_type *types[NH_COUNT_OF(names)], *schema;
        nh_field fields[NH_COUNT_OF(names)];
        for (size_t i = 0; i < count; i++)
            fields[i] = (nh_field){names[i], types[i] = random_readable_type(&seed)};
        assert_ok(nh_type_struct(fields, count, &schema, &test_error));
        nh_batch written = random_batch(&seed, &arena, types, count, 1 + random_below(&seed, 60)), read;
        const char *line_end = (const char *[]){"\n", "\r\n", " ~~~ "}[round % 3];
        nh_options options = OPTIONS({"pretty", round % 4 ? "false" : "true"}, {"lineSep", line_end},
                                     {"ignoreNullFields", round % 5 ? "true" : "false"});
        nh_slice text = write_batch("json", options, schema, NULL, &written);
        nh_dataset dataset = open_json(text.data, OPTIONS({"lineSep", line_end}), schema);
        reading how = {.split_bytes = 1 + text.size / 40 + random_below(&seed, text.size / 2),
                       .batch_rows = random_below(&seed, 20)};
        assert_ok(read_dataset(&dataset, &how, &read));
        assert_batches_equal(&written, &read);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_layout_gives_the_same_rows),
        folder_test(inner_objects_are_not_taken_for_records),
        folder_test(types_hold_every_value),
        folder_test(only_a_surprise_needs_a_survey),
        folder_test(options_change_what_is_inferred),
        folder_test(faults_name_their_line),
        folder_test(modes_keep_or_drop_malformed_records),
        folder_test(limits_are_errors),
        folder_test(random_rows_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
