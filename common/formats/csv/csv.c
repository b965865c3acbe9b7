/* csv.c: the format's entry, its options and the types that it can hold. */
#include "formats/csv/csv.h"
#include "formats/csv/infer.h"
#include "formats/options.h"
#include <strings.h>

/* Like Spark, takes \t for a tab. */
static nh_status parse_character(const char *name, const char *value, bool optional, int *out, nh_error *err) {
    if (strcmp(value, "\\t") == 0)
        value = "\t";
    *out = value[0] ? (uint8_t)value[0] : NH_NO_BYTE;
    if (value[0] ? value[1] || *out > 0x7f || *out == '\n' || *out == '\r' : !optional)
        return nh_fail(err, "INVALID_OPTION",
                       "the option \"%s\" must be one ASCII character other than a line break, not \"%s\"", name,
                       value);
    return NH_OK;
}

static nh_status parse_dialect(const char *separator, const char *quote, const char *escape, nh_dialect *out,
                               nh_error *err) {
    NH_TRY(parse_character("sep", separator, false, &out->separator, err));
    NH_TRY(parse_character("quote", quote, true, &out->quote, err));
    NH_TRY(parse_character("escape", escape, true, &out->escape, err));
    if (out->separator == out->quote || out->separator == out->escape)
        return nh_fail(err, "INVALID_OPTION", "the option \"sep\" must differ from \"quote\" and \"escape\"");
    if (out->escape == out->quote || out->quote == NH_NO_BYTE)
        out->escape = NH_NO_BYTE;
    return NH_OK;
}

/* Some of Spark's options are taken only with the value that says what happens anyway. */
static nh_status check_fixed(const char *name, const char *value, const char *only, nh_error *err) {
    if (value && strcasecmp(value, only) != 0)
        return nh_fail(err, "UNSUPPORTED_OPTION", "the option \"%s\" can only be \"%s\", not \"%s\"", name, only,
                       value);
    return NH_OK;
}

static nh_status parse_options(nh_options options, bool reading, nh_csv_options *out, nh_error *err) {
    const char *separator = NULL, *quote = "\"", *escape = "", *null_value = "", *header = "false", *infer = "false";
    *out = (nh_csv_options){.untyped = "", .first_header = ""};
    /* Quoted line breaks are always read, and types are always those of the whole input. */
    const char *mode = NULL, *without_effect;
    enum { READING_ONLY = 6 };
    const nh_option_slot slots[] = {
        {"sep", &separator},     {"delimiter", &separator},       {"quote", &quote},
        {"escape", &escape},     {"nullValue", &null_value},      {"header", &header},
        {"mode", &mode},         {"multiLine", &without_effect},  {"samplingRatio", &without_effect},
        {"inferSchema", &infer}, {NH_CSV_UNTYPED, &out->untyped}, {NH_CSV_FIRST_HEADER, &out->first_header},
    };
    NH_TRY(nh_options_match(options, slots, NH_COUNT_OF(slots) - (reading ? 0 : READING_ONLY),
                            reading ? "reading CSV" : "writing CSV", err));
    NH_TRY(check_fixed("mode", mode, "FAILFAST", err));
    out->detect_separator = reading && separator && strcasecmp(separator, "auto") == 0;
    out->separator_given = separator && !out->detect_separator;
    NH_TRY(parse_dialect(out->separator_given ? separator : ",", quote, escape, &out->dialect, err));
    out->detect_header = reading && strcasecmp(header, "auto") == 0;
    if (!out->detect_header)
        NH_TRY(nh_option_boolean("header", header, &out->header, err));
    out->null_value = nh_slice_of(null_value);
    if (strpbrk(null_value, "\r\n") || strchr(null_value, out->dialect.separator) ||
        (uint8_t)null_value[0] == out->dialect.quote)
        return nh_fail(err, "INVALID_OPTION",
                       "the option \"nullValue\" cannot hold the separator or a line break, or start with the quote");
    return nh_option_boolean("inferSchema", infer, &out->infer_schema, err);
}

nh_status nh_csv_read_options(nh_options options, nh_csv_options *out, nh_error *err) {
    return parse_options(options, true, out, err);
}

nh_status nh_csv_write_options(nh_options options, nh_csv_options *out, nh_error *err) {
    return parse_options(options, false, out, err);
}

nh_status nh_csv_check_schema(const nh_type *schema, nh_error *err) {
    if (schema->field_count > NH_MAX_FIELDS)
        return nh_fail(err, "LIMIT_EXCEEDED", "CSV cannot hold more than %d columns", NH_MAX_FIELDS);
    for (size_t i = 0; i < schema->field_count; i++) {
        const nh_field *field = &schema->fields[i];
        if (nh_type_is_nested(field->type) || field->type->kind == NH_BINARY || field->type->kind == NH_OBJECT)
            return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "CSV cannot hold the column \"%s\" of type %s",
                           field->name, nh_type_label(field->type).text);
    }
    return NH_OK;
}

const nh_format nh_format_csv = {.name = "csv",
                                 .extension = ".csv",
                                 .guesses_start = true,
                                 .is_text = true,
                                 .inspect = nh_csv_inspect,
                                 .survey_schema = nh_csv_survey_schema,
                                 .settle = nh_csv_settle,
                                 .open_reader = nh_csv_open_reader,
                                 .check_write = nh_csv_check_write,
                                 .open_writer = nh_csv_open_writer};
