/* fuzz_json.c: inference and reading of JSON. The first two bytes choose the options. */
#include "harness.h"

static const nh_option choices[] = {
    {"mode", "PERMISSIVE"},
    {"mode", "DROPMALFORMED"},
    {"multiLine", "true"},
    {"allowComments", "true"},
    {"allowUnquotedFieldNames", "true"},
    {"allowUnquotedControlChars", "true"},
    {"allowNumericLeadingZeros", "true"},
    {"allowBackslashEscapingAnyCharacter", "true"},
    {"allowSingleQuotes", "false"},
    {"lineSep", "~~~"},
    {"primitivesAsString", "true"},
    {"prefersDecimal", "true"},
    {"dropFieldIfAllNull", "true"},
    {"inferTimestamp", "true"},
    {"timestampFormat", "d/M/yyyy H:m"},
    {"columnNameOfCorruptRecord", "a"},
};

static void put_object(uint64_t *seed, nh_bytes *text, int depth);

static void put_value(uint64_t *seed, nh_bytes *text, int depth) {
    static const char *const scalars[] = {"null",           "true",          "-12",
                                          "1.5e3",          "NaN",           "12345678901234567890",
                                          "\"2024-01-31\"", "'caf\xc3\xa9'", "\"\\n\\ud83d\\ude00\""};
    size_t choice = random_below(seed, NH_COUNT_OF(scalars) + (depth > 0 ? 4 : 0));
    if (choice < NH_COUNT_OF(scalars)) {
        nh_bytes_put(text, scalars[choice]);
    } else if (choice % 2) {
        put_object(seed, text, depth - 1);
    } else {
        nh_bytes_put(text, "[");
        for (size_t left = random_below(seed, 3); left > 0; left--) {
            put_value(seed, text, depth - 1);
            nh_bytes_put(text, left > 1 ? "," : "");
        }
        nh_bytes_put(text, "]");
    }
}

static void put_object(uint64_t *seed, nh_bytes *text, int depth) {
    nh_bytes_put(text, "{");
    for (size_t i = 0, count = random_below(seed, 4); i < count; i++) {
        nh_bytes_printf(text, "%s\"%c\":", i ? "," : "", (int)('a' + i + random_below(seed, 2)));
        put_value(seed, text, depth);
    }
    nh_bytes_put(text, "}");
}

nh_slice fuzz_sample(uint64_t *seed) {
    /* What stands before, between and after the records. */
    static const char *const layouts[][3] = {{"", "\n", "\n"}, {"\xef\xbb\xbf", "\r\n", ""},
                                             {"[", ",", "]"},  {"[\n  ", ",\n  ", "\n]\n"},
                                             {"", "/**/", ""}, {"", "~~~", "~~~"}};
    const char *const *layout = layouts[random_below(seed, NH_COUNT_OF(layouts))];
    uint64_t bits = random_below(seed, 1 << 16);
    bits &= random_below(seed, 1 << 16);
    nh_bytes text = {0};
    nh_bytes_printf(&text, "%c%c%s", (int)(bits & 0xff), (int)(bits >> 8), layout[0]);
    for (size_t left = 1 + random_below(seed, 8); left > 0; left--) {
        put_object(seed, &text, 2);
        nh_bytes_put(&text, layout[left > 1 ? 1 : 2]);
    }
    nh_slice sample = {.size = text.size};
    assert_ok(nh_bytes_finish(&text, &arena, &sample.data, &test_error));
    return sample;
}

/* Reads the same file into columns of given types. */
static void try_schema(nh_options options) {
    const nh_type *list, *map, *schema;
    assert_ok(nh_type_list(nh_type_of(NH_TIMESTAMP), &list, &test_error));
    assert_ok(nh_type_map(nh_type_of(NH_STRING), nh_type_of(NH_BINARY), &map, &test_error));
    const nh_field fields[] = {
        {"a", nh_type_decimal(9, 2)}, {"_corrupt_record", nh_type_of(NH_STRING)}, {"b", list}, {"c", map}};
    assert_ok(nh_type_struct(fields, NH_COUNT_OF(fields), &schema, &test_error));
    fuzz_read_as("json", "in.json", options, schema);
}

void fuzz_try(nh_slice bytes) {
    if (bytes.size < 2)
        return;
    nh_option chosen[NH_COUNT_OF(choices)];
    nh_options options = fuzz_choose_options(bytes, choices, NH_COUNT_OF(choices), chosen);
    fuzz_read_file(NULL, "in.json", options, (nh_slice){bytes.data + 2, bytes.size - 2});
    try_schema(options);
}
