/* options.c: checks Spark's options for reading and writing CSV, and works out what follows from them. */
#include "formats/options.h"
#include "data/parse.h"
#include "data/scanner.h"
#include "formats/csv/csv.h"
#include <ctype.h>
#include <stdlib.h>

/* The text of each option; NULL unless it was given. */
typedef struct {
    const char *separator, *quote, *escape, *comment, *line_end, *trims_start, *trims_end, *header;
    const char *second_escape, *multi_line;
    const char *null_value, *empty_value, *date, *timestamp, *timestamp_ntz, *zone, *locale;
    const char *mode, *corrupt_name, *enforce_schema, *bad_quotes, *infer_schema, *prefers_date;
    const char *skip_rows, *max_columns, *max_characters;
    const char *found_separator, *found_header, *spare_fields, *spreadsheet, *corrupt_column;
    const char *quotes_all, *escapes_quotes;
} given;

static nh_status parse_flag(const char *name, const char *value, bool usual, bool *out, nh_error *err) {
    *out = usual;
    return value ? nh_option_boolean(name, value, out, err) : NH_OK;
}

/* Like Spark, takes -1 for no limit. */
static nh_status parse_count(const char *name, const char *value, size_t *out, nh_error *err) {
    int64_t count = -1;
    if (value && (!nh_parse_int64(nh_slice_of(value), &count) || count < -1 || count > INT32_MAX))
        return nh_fail(err, "INVALID_OPTION", "the option \"%s\" must be a count, not \"%s\"", name, value);
    *out = count < 0 ? NH_CSV_UNSET : (size_t)count;
    return NH_OK;
}

static nh_status parse_character(const char *name, const char *value, int *out, nh_error *err) {
    *out = value && value[0] ? (uint8_t)value[0] : NH_NO_BYTE;
    if (*out != NH_NO_BYTE && (value[1] || *out > 0x7f || *out == '\n' || *out == '\r'))
        return nh_fail(err, "INVALID_OPTION",
                       "the option \"%s\" must be one ASCII character other than a line break, not \"%s\"", name,
                       value);
    return NH_OK;
}

/* Takes what follows a backslash: Spark's escapes, or an ASCII code such as u0001. Gives NUL for anything else. */
static char take_escaped(const char **at) {
    static const char letters[] = "tbf\"'\\", bytes[] = "\t\b\f\"'\\";
    const char *text = *at, *letter = strchr(letters, text[0]);
    if (letter) {
        ++*at;
        return bytes[letter - letters];
    }
    if (strncmp(text, "u00", 3) != 0 || text[3] < '0' || text[3] > '7' || !isxdigit((uint8_t)text[4]))
        return 0;
    *at += strlen("u0001");
    return (char)strtol((char[]){text[3], text[4], 0}, NULL, 16);
}

static nh_status parse_separator(nh_arena *arena, const char *value, nh_dialect *out, nh_error *err) {
    char *text;
    size_t size = 0;
    NH_NEW(arena, text, strlen(value) + 1, err);
    for (const char *at = value; *at; size++) {
        text[size] = *at++;
        if (text[size] == '\\' && *at)
            text[size] = take_escaped(&at);
        if (!text[size])
            return nh_fail(err, "INVALID_OPTION",
                           "the option \"sep\" is plain text but for escapes such as \\t, \\\\ and \\u0001, so it "
                           "cannot be \"%s\"",
                           value);
    }
    if (size == 0 || strpbrk(text, "\r\n"))
        return nh_fail(err, "INVALID_OPTION", "the option \"sep\" cannot be empty or hold a line break");
    if (memchr(text, out->quote, out->quote == NH_NO_BYTE ? 0 : size) ||
        memchr(text, out->escape, out->escape == NH_NO_BYTE ? 0 : size))
        return nh_fail(err, "INVALID_OPTION", "the option \"sep\" must differ from \"quote\" and \"escape\"");
    out->separator = (uint8_t)text[0];
    out->long_separator = (nh_slice){text, size > 1 ? size : 0};
    return NH_OK;
}

static nh_status parse_line_end(const char *value, bool reading, nh_dialect *out, nh_error *err) {
    if (!value || strcmp(value, "\n") == 0 || (reading && strcmp(value, "\r\n") == 0))
        return NH_OK;
    out->line_end = nh_slice_of(value);
    nh_slice separator = out->long_separator;
    bool is_like_separator = separator.size > 0
                                 ? strncmp(value, separator.data, nh_min(separator.size, strlen(value))) == 0
                                 : (uint8_t)value[0] == out->separator;
    if (!value[0] || is_like_separator || (out->quote != NH_NO_BYTE && strchr(value, out->quote)))
        return nh_fail(err, "INVALID_OPTION", "the option \"lineSep\" cannot be empty, or like \"sep\" or \"quote\"");
    return NH_OK;
}

/* Spark's default, by which the escape escapes itself, is the only one that is read and written. */
static nh_status check_second_escape(const char *value, const nh_dialect *dialect, nh_error *err) {
    int byte;
    NH_TRY(parse_character("charToEscapeQuoteEscaping", value, &byte, err));
    if (byte != NH_NO_BYTE && byte != (dialect->escape == NH_NO_BYTE ? dialect->quote : dialect->escape))
        return nh_fail(err, "UNSUPPORTED_OPTION",
                       "the option \"charToEscapeQuoteEscaping\" can only be the same as \"escape\", not \"%s\"",
                       value);
    return NH_OK;
}

static nh_status parse_dialect(nh_arena *arena, const given *texts, bool reading, nh_csv_options *out, nh_error *err) {
    nh_dialect *dialect = &out->dialect;
    int comment;
    NH_TRY(parse_character("quote", texts->quote ? texts->quote : "\"", &dialect->quote, err));
    NH_TRY(parse_character("escape", texts->escape, &dialect->escape, err));
    NH_TRY(parse_character("comment", texts->comment, &comment, err));
    out->separator_given = texts->separator && !(reading && strcasecmp(texts->separator, "auto") == 0);
    const char *separator = out->separator_given ? texts->separator : texts->found_separator;
    NH_TRY(parse_separator(arena, separator ? separator : ",", dialect, err));
    if (dialect->escape == dialect->quote || dialect->quote == NH_NO_BYTE)
        dialect->escape = NH_NO_BYTE;
    NH_TRY(check_second_escape(texts->second_escape, dialect, err));
    if (comment != NH_NO_BYTE && (comment == dialect->quote || comment == dialect->separator))
        return nh_fail(err, "INVALID_OPTION", "the option \"comment\" must differ from \"sep\" and \"quote\"");
    dialect->comment = (char)(comment == NH_NO_BYTE ? 0 : comment);
    NH_TRY(parse_flag("ignoreLeadingWhiteSpace", texts->trims_start, false, &dialect->trims_start, err));
    NH_TRY(parse_flag("ignoreTrailingWhiteSpace", texts->trims_end, false, &dialect->trims_end, err));
    return parse_line_end(texts->line_end, reading, dialect, err);
}

/* For text that stands in a file without quotes. */
static nh_status check_bare(const char *name, const char *value, const nh_dialect *dialect, nh_error *err) {
    bool holds_separator = dialect->long_separator.size > 0 ? strstr(value, dialect->long_separator.data) != NULL
                                                            : strchr(value, dialect->separator) != NULL;
    bool holds_line_end =
        strpbrk(value, "\r\n") || (dialect->line_end.size > 0 && strstr(value, dialect->line_end.data));
    if (holds_line_end || holds_separator || (uint8_t)value[0] == dialect->quote)
        return nh_fail(err, "INVALID_OPTION",
                       "the option \"%s\" cannot hold the separator or a line break, or start with the quote", name);
    return NH_OK;
}

static nh_status parse_pattern(nh_arena *arena, const given *texts, const char *text, bool reading,
                               const nh_time_pattern **out, nh_error *err) {
    if (!text)
        return NH_OK;
    NH_TRY(nh_time_pattern_compile(arena, nh_slice_of(text), reading ? NH_FOR_PARSING : NH_FOR_PRINTING, out, err));
    bool is_english = !texts->locale || nh_is_word((nh_slice){texts->locale, strcspn(texts->locale, "-_")}, "en");
    for (size_t i = 0; i < (*out)->count && !is_english; i++) {
        const nh_time_pattern_part *part = &(*out)->parts[i];
        if (strchr("GEaz", part->letter) || (strchr("MLQq", part->letter) && part->count > 2))
            return nh_fail(err, "UNSUPPORTED_OPTION",
                           "the names in the pattern \"%s\" are only known in English, not for the locale \"%s\"", text,
                           texts->locale);
    }
    return NH_OK;
}

static nh_status parse_shared(nh_arena *arena, const given *texts, bool reading, nh_csv_options *out, nh_error *err) {
    NH_TRY(parse_dialect(arena, texts, reading, out, err));
    out->null_value = nh_slice_of(texts->null_value ? texts->null_value : "");
    NH_TRY(check_bare("nullValue", out->null_value.data, &out->dialect, err));
    /* Line breaks in quotes are always read and written. */
    NH_TRY(parse_flag("multiLine", texts->multi_line, true, &(bool){0}, err));
    out->empty_value = texts->empty_value;
    out->detect_header = reading && texts->header && strcasecmp(texts->header, "auto") == 0;
    NH_TRY(parse_flag("header", out->detect_header ? texts->found_header : texts->header, false, &out->header, err));
    NH_TRY(parse_pattern(arena, texts, texts->date, reading, &out->times.date, err));
    NH_TRY(parse_pattern(arena, texts, texts->timestamp, reading, &out->times.timestamp, err));
    NH_TRY(parse_pattern(arena, texts, texts->timestamp_ntz, reading, &out->times.timestamp_ntz, err));
    out->zone_given = texts->zone != NULL;
    return texts->zone ? nh_zone_find(texts->zone, &out->times.zone, err) : NH_OK;
}

static nh_status match_options(nh_options options, const nh_option_slot *own, size_t own_count, const char *action,
                               given *texts, nh_error *err) {
    enum { MOST_SLOTS = 48 };
    const nh_option_slot shared[] = {
        {"sep", &texts->separator},
        {"delimiter", &texts->separator},
        {"quote", &texts->quote},
        {"escape", &texts->escape},
        {"charToEscapeQuoteEscaping", &texts->second_escape},
        {"multiLine", &texts->multi_line},
        {"inferSchema", &texts->infer_schema},
        {"comment", &texts->comment},
        {"lineSep", &texts->line_end},
        {"ignoreLeadingWhiteSpace", &texts->trims_start},
        {"ignoreTrailingWhiteSpace", &texts->trims_end},
        {"header", &texts->header},
        {"nullValue", &texts->null_value},
        {"emptyValue", &texts->empty_value},
        {"dateFormat", &texts->date},
        {"timestampFormat", &texts->timestamp},
        {"timestampNTZFormat", &texts->timestamp_ntz},
        {"timeZone", &texts->zone},
        {"locale", &texts->locale},
    };
    nh_option_slot slots[MOST_SLOTS];
    assert(NH_COUNT_OF(shared) + own_count <= MOST_SLOTS);
    memcpy(slots, shared, sizeof shared);
    memcpy(slots + NH_COUNT_OF(shared), own, own_count * sizeof *own);
    return nh_options_match(options, slots, NH_COUNT_OF(shared) + own_count, action, err);
}

static nh_status parse_mode(const given *texts, nh_csv_options *out, nh_error *err) {
    int mode = texts->mode ? nh_word_position(nh_slice_of(texts->mode), "FAILFAST PERMISSIVE DROPMALFORMED") : 0;
    if (mode < 0)
        return nh_fail(err, "INVALID_OPTION",
                       "the option \"mode\" must be FAILFAST, PERMISSIVE or DROPMALFORMED, not \"%s\"", texts->mode);
    out->mode = mode;
    out->corrupt_name = texts->corrupt_name ? texts->corrupt_name : texts->mode ? "_corrupt_record" : NULL;
    int forgives = texts->bad_quotes ? nh_word_position(nh_slice_of(texts->bad_quotes), "RAISE_ERROR STOP_AT_DELIMITER")
                                     : out->mode != NH_CSV_FAILFAST;
    if (forgives < 0)
        return nh_fail(err, "UNSUPPORTED_OPTION",
                       "the option \"unescapedQuoteHandling\" can only be RAISE_ERROR or STOP_AT_DELIMITER, not \"%s\"",
                       texts->bad_quotes);
    out->dialect.forgives_quotes = forgives;
    bool enforces;
    NH_TRY(parse_flag("enforceSchema", texts->enforce_schema, true, &enforces, err));
    out->matching = !texts->enforce_schema ? NH_CSV_BY_NAME : enforces ? NH_CSV_BY_POSITION : NH_CSV_NAMES_IN_ORDER;
    return NH_OK;
}

static nh_status parse_locale(const char *locale, char *decimal_mark, nh_error *err) {
    static const char with_point[] = "en ga he hi ja ko ms mt sw th zh",
                      with_comma[] = "af be bg ca cs da de el es et eu fi fr gl hr hu id is it lt lv nb nl nn no pl pt "
                                     "ro ru sk sl sq sr sv tr uk vi",
                      exceptions[] = "de-CH de-LI it-CH es-419 es-DO es-GT es-HN es-MX es-NI es-PA es-PE es-PR es-SV "
                                     "es-US en-AT en-BE en-DE en-DK en-FI en-NL en-SE en-SI en-ZA";
    nh_slice language = {locale, strcspn(locale, "-")};
    bool uses_comma = nh_word_position(language, with_comma) >= 0;
    if (!uses_comma && nh_word_position(language, with_point) < 0)
        return nh_fail(err, "UNSUPPORTED_OPTION",
                       "the locale \"%s\" is not supported; en-US has a decimal point, and de-DE a decimal comma",
                       locale);
    *decimal_mark = uses_comma != (nh_word_position(nh_slice_of(locale), exceptions) >= 0) ? ',' : '.';
    return NH_OK;
}

/* A comma-separated file has the types that Spark gives it, but for its dates where everything is to be detected. A
 * doubt is an error only in a file that Spark would not have read as a table. */
static nh_status parse_inference(const given *texts, nh_csv_options *out, nh_error *err) {
    NH_TRY(parse_flag("inferSchema", texts->infer_schema, false, &out->infer_schema, err));
    NH_TRY(parse_flag("preferDate", texts->prefers_date, true, &out->prefers_date, err));
    NH_TRY(texts->locale ? parse_locale(texts->locale, &out->decimal_mark, err) : NH_OK);
    bool has_commas = out->dialect.separator == ',', detects_all = texts->separator && !out->separator_given;
    out->reads_commas = out->decimal_mark ? out->decimal_mark == ',' : !has_commas;
    out->reads_dates = !texts->date && !texts->timestamp && (!has_commas || detects_all);
    out->refuses_doubts = !has_commas && !out->separator_given;
    return NH_OK;
}

nh_status nh_csv_read_options(nh_arena *arena, nh_options options, nh_csv_options *out, nh_error *err) {
    given texts = {.spare_fields = "0"};
    /* Types are those of the whole input, and quotes may stand anywhere. */
    const char *without_effect;
    *out = (nh_csv_options){.shapes = "", .first_header = ""};
    const nh_option_slot slots[] = {
        {"preferDate", &texts.prefers_date},
        {"mode", &texts.mode},
        {"columnNameOfCorruptRecord", &texts.corrupt_name},
        {"enforceSchema", &texts.enforce_schema},
        {"unescapedQuoteHandling", &texts.bad_quotes},
        {"nanValue", &out->nan},
        {"positiveInf", &out->infinity},
        {"negativeInf", &out->minus_infinity},
        {"skipRows", &texts.skip_rows},
        {"maxColumns", &texts.max_columns},
        {"maxCharsPerColumn", &texts.max_characters},
        {"samplingRatio", &without_effect},
        {"quoteAll", &without_effect},
        {"escapeQuotes", &without_effect},
        {NH_CSV_SEPARATOR, &texts.found_separator},
        {NH_CSV_HAS_HEADER, &texts.found_header},
        {NH_CSV_SPARE_FIELDS, &texts.spare_fields},
        {NH_CSV_SPREADSHEET, &texts.spreadsheet},
        {NH_CSV_CORRUPT_COLUMN, &texts.corrupt_column},
        {NH_CSV_SHAPES, &out->shapes},
        {NH_CSV_FIRST_HEADER, &out->first_header},
    };
    NH_TRY(match_options(options, slots, NH_COUNT_OF(slots), "reading CSV", &texts, err));
    NH_TRY(parse_shared(arena, &texts, true, out, err));
    NH_TRY(parse_mode(&texts, out, err));
    NH_TRY(parse_count("skipRows", texts.skip_rows, &out->skip_rows, err));
    NH_TRY(parse_count("maxColumns", texts.max_columns, &out->max_columns, err));
    NH_TRY(parse_count("maxCharsPerColumn", texts.max_characters, &out->max_characters, err));
    NH_TRY(parse_count(NH_CSV_SPARE_FIELDS, texts.spare_fields, &out->spare_fields, err));
    NH_TRY(parse_count(NH_CSV_CORRUPT_COLUMN, texts.corrupt_column, &out->corrupt_column, err));
    out->is_spreadsheet = texts.spreadsheet != NULL;
    return parse_inference(&texts, out, err);
}

nh_status nh_csv_write_options(nh_arena *arena, nh_options options, nh_csv_options *out, nh_error *err) {
    given texts = {0};
    *out = (nh_csv_options){0};
    const nh_option_slot slots[] = {{"quoteAll", &texts.quotes_all}, {"escapeQuotes", &texts.escapes_quotes}};
    NH_TRY(match_options(options, slots, NH_COUNT_OF(slots), "writing CSV", &texts, err));
    NH_TRY(parse_shared(arena, &texts, false, out, err));
    char two_quotes[] = {(char)out->dialect.quote, (char)out->dialect.quote, 0};
    if (out->empty_value && strcmp(out->empty_value, two_quotes) != 0)
        NH_TRY(check_bare("emptyValue", out->empty_value, &out->dialect, err));
    NH_TRY(parse_flag("quoteAll", texts.quotes_all, false, &out->quotes_all, err));
    if (out->quotes_all && out->dialect.quote == NH_NO_BYTE)
        return nh_fail(err, "INVALID_OPTION", "the option \"quoteAll\" needs a \"quote\"");
    return parse_flag("escapeQuotes", texts.escapes_quotes, true, &out->escapes_quotes, err);
}
