/* fuzz_csv.c: detection, inference and reading of CSV and text. The first two bytes choose the options. */
#include "harness.h"

static const nh_option choices[] = {
    {"header", "true"},
    {"sep", "||"},
    {"escape", "\\"},
    {"comment", "#"},
    {"lineSep", "~"},
    {"lineSep", "~~"},
    {"ignoreLeadingWhiteSpace", "true"},
    {"ignoreTrailingWhiteSpace", "true"},
    {"mode", "PERMISSIVE"},
    {"mode", "DROPMALFORMED"},
    {"nullValue", "x"},
    {"locale", "de-DE"},
    {"dateFormat", "d/M/yyyy"},
    {"skipRows", "1"},
    {"maxCharsPerColumn", "12"},
    {"header", "false"},
};

static const char *pick(uint64_t *seed, const char *const *texts, size_t count) {
    return texts[random_below(seed, count)];
}

nh_slice fuzz_sample(uint64_t *seed) {
    static const char *const starts[] = {"", "", "\xef\xbb\xbf", "sep=;\n", "Sales report\n\n", "# a \"note\n"};
    static const char *const separators[] = {",", ";", "\t", "||", ", "}, *const endings[] = {"\n", "\r\n", "~", ",\n"};
    static const char *const values[] = {"",           "x",         "-12",          "1.5",        "1,5",
                                         "1.234,5",    "1,234",     "\"a\"\"\n,\"", "31/01/2024", "1/2/2024 9:30 PM",
                                         "2024-01-31", "3 Jan 2024"};
    const char *separator = pick(seed, separators, NH_COUNT_OF(separators));
    const char *ending = pick(seed, endings, NH_COUNT_OF(endings));
    uint64_t bits = random_below(seed, 1 << 16);
    for (int i = 0; i < 2; i++)
        bits &= random_below(seed, 1 << 16);
    nh_bytes text = {0};
    nh_bytes_printf(&text, "%c%c%sa%sb%s", (int)(bits & 0xff), (int)(bits >> 8),
                    pick(seed, starts, NH_COUNT_OF(starts)), separator, ending);
    for (size_t rows = random_below(seed, 10), usual = random_below(seed, NH_COUNT_OF(values)); rows > 0; rows--)
        nh_bytes_printf(&text, "%s%s%s%s", values[usual], separator, pick(seed, values, NH_COUNT_OF(values)), ending);
    nh_slice sample = {.size = text.size};
    assert_ok(nh_bytes_finish(&text, &arena, &sample.data, &test_error));
    return sample;
}

/* Reads the same file into columns of given types. */
static void try_schema(nh_options options) {
    const nh_field fields[] = {
        {"a", nh_type_decimal(9, 2)}, {"_corrupt_record", nh_type_of(NH_STRING)}, {"b", nh_type_of(NH_DATE)}};
    const nh_type *schema;
    assert_ok(nh_type_struct(fields, NH_COUNT_OF(fields), &schema, &test_error));
    fuzz_read_as("csv", "in.csv", options, schema);
}

void fuzz_try(nh_slice bytes) {
    if (bytes.size < 2)
        return;
    nh_option chosen[NH_COUNT_OF(choices)];
    nh_options options = fuzz_choose_options(bytes, choices, NH_COUNT_OF(choices), chosen);
    nh_slice text = {bytes.data + 2, bytes.size - 2};
    fuzz_read_file(NULL, "in.csv", options, text);
    try_schema(options);
    if (options.count == 1)
        fuzz_read_file("text", "in.txt", options, text);
}
