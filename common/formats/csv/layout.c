/* layout.c: see layout.h. Lines are passed over only if they are no rows of the table and a header clearly follows,
 * and the usual separator gives way only if it makes no table of several columns. */
#include "formats/csv/layout.h"
#include "data/scanner.h"
#include "formats/csv/field.h"
#include "formats/csv/infer.h"

enum {
    STEP_BYTES = 1024, /* Every split reads the header, so it reads little more. */
    WINDOW_BYTES = 32 << 10,
    MOST_NOTES = 50,
};

/* Takes the next record, whatever the end of the split. Its width is zero if there is none. */
static nh_status take_next(nh_records *records, nh_record *out, nh_error *err) {
    uint64_t start = nh_records_position(records);
    if (nh_records_ready(records) == 0)
        nh_records_seek(records, start, start + STEP_BYTES);
    NH_TRY(nh_records_fill(records, err));
    *out = nh_records_ready(records) > 0 ? nh_records_take(records) : (nh_record){0};
    return NH_OK;
}

static nh_status skip_lines(nh_records *records, size_t count, nh_error *err) {
    nh_dialect dialect = records->dialect;
    nh_record line = {.width = 1};
    nh_status status = NH_OK;
    records->dialect = nh_dialect_lines(&dialect);
    for (size_t i = 0; i < count && line.width > 0 && status == NH_OK; i++)
        status = take_next(records, &line, err);
    records->dialect = dialect;
    nh_records_seek(records, nh_records_position(records), 0);
    return status;
}

nh_status nh_csv_rewind(nh_records *records, const nh_csv_options *options, int *announced, nh_error *err) {
    NH_TRY(nh_records_rewind(records, 0, err));
    const char *start = records->block;
    bool announces = options->skip_rows != 0 && records->held > strlen("sep=;") && memcmp(start, "sep=", 4) == 0 &&
                     start[4] && strchr(",;\t|:^~ ", start[4]) && (start[5] == '\n' || start[5] == '\r');
    *announced = announces ? start[4] : NH_NO_BYTE;
    return skip_lines(records, nh_max(options->skip_rows == NH_CSV_UNSET ? 0 : options->skip_rows, announces), err);
}

/* Makes ready the first lines from a position, however their quotes are. None is ready if the first cannot be read. */
static nh_status look_from(nh_records *records, uint64_t start, nh_error *err) {
    bool forgives = records->dialect.forgives_quotes;
    records->dialect.forgives_quotes = true;
    nh_records_seek(records, start, start + WINDOW_BYTES);
    nh_status status = nh_records_fill(records, err);
    records->dialect.forgives_quotes = forgives;
    return status == NH_OK || nh_error_is(err, NH_MALFORMED) ? NH_OK : NH_FAILED;
}

/* Takes the next ready record that holds something; false if there is none. */
static bool take_used(nh_records *walk, nh_record *out) {
    while (nh_records_ready(walk) > 0) {
        *out = nh_records_take(walk);
        if (nh_csv_used_width(walk, *out) > 0)
            return true;
    }
    return false;
}

/* Any spelling of a number or a date tells a value from a name. */
static nh_shapes shape_at(const nh_records *records, const nh_csv_options *options, nh_record record, size_t field) {
    nh_csv_options lenient = *options;
    lenient.reads_commas = lenient.reads_dates = true;
    return nh_csv_shape(&lenient, nh_csv_field(records, record.mark, field));
}

static nh_slice text_at(const nh_records *records, nh_record record, size_t field) {
    return nh_csv_strip_quotes(records->dialect.quote, nh_csv_field(records, record.mark, field));
}

static bool holds_byte(nh_slice text, char byte) { return memchr(text.data, byte, text.size) != NULL; }

static bool is_year(nh_slice text) {
    nh_scanner in = nh_scanner_over(text);
    int32_t year;
    return text.size == 4 && nh_scan_field(&in, 4, 4, &year) && year >= 1900 && year < 2100;
}

/* Whether its fields could be names: words or years, at least two, and nothing that stands for a missing value. */
static bool has_only_names(const nh_records *records, const nh_csv_options *options, nh_record record) {
    static const char missing[] = "n/a na #n/a null \\n none nil missing unknown tbd - -- ? .";
    size_t names = 0;
    for (size_t i = 0; i < record.width; i++) {
        nh_shapes shape = shape_at(records, options, record, i);
        nh_slice text = nh_trim_space(text_at(records, record, i), true, true);
        if (shape == NH_SHAPE_STRING ? nh_word_position(text, missing) >= 0 : shape && !is_year(text))
            return false;
        names += shape != 0;
    }
    return names >= 2;
}

/* Whether one of its words stands above a column of numbers, dates or booleans in the ready records. */
static bool heads_typed_column(const nh_records *rest, const nh_csv_options *options, nh_record header) {
    enum { COLUMNS_SEEN = 64 };
    for (size_t i = 0; i < nh_min(header.width, COLUMNS_SEEN); i++) {
        nh_records walk = *rest;
        nh_record row;
        nh_shapes below = 0;
        while (!(below & NH_SHAPE_STRING) && take_used(&walk, &row))
            below |= row.width == header.width ? shape_at(&walk, options, row, i) : 0;
        if (shape_at(rest, options, header, i) == NH_SHAPE_STRING && nh_shapes_are_typed(below))
            return true;
    }
    return false;
}

/* Whether a space follows each separator, as in a sentence. */
static bool is_prose(const nh_records *records, nh_record record, size_t used) {
    for (size_t i = 1; i < used; i++)
        if (nh_record_field(records, record.mark, i).data[0] != ' ')
            return false;
    return true;
}

/* Whether it could be a title or a remark above a table of that width. */
static bool is_note(const nh_records *records, const nh_csv_options *options, nh_record record, size_t width) {
    size_t used = nh_csv_used_width(records, record);
    nh_slice first = text_at(records, record, 0);
    if (used == 1)
        return shape_at(records, options, record, 0) & (NH_SHAPE_STRING | NH_SHAPE_DATE | NH_SHAPE_TIMESTAMP) ||
               is_year(first);
    bool is_label = used == 2 && width > 2 && first.size > 0 && first.data[first.size - 1] == ':';
    bool is_remark = (first.size > 2 && memcmp(first.data, "# ", 2) == 0) ||
                     (memmem(first.data, first.size, ": ", 2) && is_prose(records, record, used));
    if (is_label || is_remark)
        return true;
    return record.width != width && shape_at(records, options, record, 0) == NH_SHAPE_STRING &&
           (first.data[0] == '#' || is_prose(records, record, used));
}

/* What stands above a header. */
typedef struct {
    size_t notes;      /* Lines that hold something. */
    bool is_set_apart; /* An empty line comes right before the header. */
    bool is_padded;    /* All are as wide as the table, so the file is well-formed with them. */
    bool is_full;      /* The first fills every column too, as a header does. */
    bool is_phrase, is_marked;
    uint64_t end;
} title;

static size_t last_width(nh_records walk) {
    size_t width = 1;
    for (nh_record record; take_used(&walk, &record);)
        width = record.width > 1 ? record.width : width;
    return width;
}

/* Takes the notes and the record after them; false unless that could be a header with something above it. */
static bool take_title(nh_records *walk, const nh_csv_options *options, title *out, nh_record *header) {
    size_t width = last_width(*walk), empty_rows = 0;
    *out = (title){.is_padded = true};
    while (width > 1 && nh_records_ready(walk) > 0 && out->notes <= MOST_NOTES) {
        out->end = nh_records_position(walk);
        *header = nh_records_take(walk);
        if (nh_csv_used_width(walk, *header) == 0) {
            out->is_set_apart = true;
            empty_rows += header->width > 1;
            continue;
        }
        if (!is_note(walk, options, *header, width))
            return out->notes + empty_rows > 0 && header->width == width && has_only_names(walk, options, *header);
        nh_slice text = nh_trim_space(text_at(walk, *header, 0), true, true);
        if (out->notes == 0) {
            out->is_full = header->width == width && nh_csv_used_width(walk, *header) == width;
            out->is_phrase = holds_byte(text, ' ');
            out->is_marked = text.size > 0 && text.data[0] == '#';
        }
        out->is_padded &= header->width == width;
        out->is_set_apart = false;
        out->notes++;
    }
    return false;
}

static bool is_mostly_divided(nh_records walk) {
    size_t rows = 0, narrow = 0;
    for (nh_record row; take_used(&walk, &row); rows++)
        narrow += row.width == 1;
    return 2 * narrow <= rows;
}

/* The other reading is that the first line is the header, and the one that looks like it a row. */
static bool is_sure(const title *above, const nh_records *rest, const nh_csv_options *options, nh_record header) {
    bool is_typed = heads_typed_column(rest, options, header), is_wide = header.width > 2;
    if (above->is_padded && above->is_full)
        return false;
    if (above->is_padded)
        return is_typed + above->is_set_apart + above->is_phrase >= 2 || (is_typed && is_wide);
    /* In one column of text, some lines may hold a separator. */
    if (!is_mostly_divided(*rest) || (!is_typed && is_prose(rest, header, header.width)))
        return false;
    return is_typed || above->is_set_apart || above->is_marked ||
           (above->is_phrase && is_wide && rest->dialect.separator == ',');
}

/* Finds where the table starts, after nh_csv_rewind. */
static nh_status find_table(nh_records *records, const nh_csv_options *options, nh_csv_titles titles, title *out,
                            nh_error *err) {
    title none = {.end = nh_records_position(records)};
    *out = none;
    if (titles == NH_CSV_KEEP_TITLE || !(options->header || options->detect_header) ||
        options->skip_rows != NH_CSV_UNSET)
        return NH_OK;
    NH_TRY(look_from(records, none.end, err));
    nh_records walk = *records;
    nh_record header;
    if (!take_title(&walk, options, out, &header) ||
        (titles == NH_CSV_SKIP_SURE_TITLE && !is_sure(out, &walk, options, header)))
        *out = none;
    return NH_OK;
}

nh_status nh_csv_first_record(nh_records *records, const nh_csv_options *options, nh_csv_titles titles, nh_record *out,
                              nh_error *err) {
    title above;
    NH_TRY(nh_csv_rewind(records, options, &(int){0}, err));
    NH_TRY(find_table(records, options, titles, &above, err));
    nh_records_seek(records, above.end, 0);
    do
        NH_TRY(take_next(records, out, err));
    while (out->width > 0 && nh_record_is_blank(records, *out));
    size_t most = nh_min(options->max_columns, NH_MAX_FIELDS);
    if (out->width > most)
        return nh_records_fail(records, nh_record_start(records, *out), err, "a record has more than %zu fields%s",
                               most, most == options->max_columns ? ", which is the option \"maxColumns\"" : "");
    return NH_OK;
}

/* How the first lines of the table read with one separator. */
typedef struct {
    nh_csv_layout layout;
    size_t notes;
    size_t lines, agreeing, divided; /* All, those as wide as the first, and those of several fields. */
    bool has_bad_quote;
} tally;

/* Some programs end the rows with a separator but not the header, or the other way round. */
static void find_spare_fields(nh_records walk, nh_record first, tally *out) {
    size_t width = 0, used = nh_csv_used_width(&walk, first);
    for (nh_record row; take_used(&walk, &row); width = row.width) {
        if (width > 0 && row.width != width)
            return;
        used = nh_max(used, nh_csv_used_width(&walk, row));
    }
    size_t narrow = nh_min(width, first.width);
    if (narrow < 2 || used > narrow)
        return;
    out->layout.width = narrow;
    out->layout.spare_fields = nh_max(width, first.width) - narrow;
    out->agreeing = out->lines;
}

static bool has_second_header(nh_records walk, const nh_csv_options *options, nh_record first) {
    nh_record second;
    if (!take_used(&walk, &second) || second.width != first.width)
        return false;
    size_t gaps = 0, used = nh_csv_used_width(&walk, second);
    for (size_t i = 0; i < used; i++) {
        if (text_at(&walk, second, i).size == 0)
            return false;
        gaps += text_at(&walk, first, i).size == 0;
    }
    return gaps > 0 && has_only_names(&walk, options, second) && heads_typed_column(&walk, options, second);
}

static bool has_row_of_several(nh_records walk) {
    for (nh_record row; take_used(&walk, &row);)
        if (nh_csv_used_width(&walk, row) > 1)
            return true;
    return false;
}

/* Whether both are addresses, or both hold digits and differ in nothing else. */
static bool are_built_alike(nh_slice left, nh_slice right) {
    static const char *const signs[] = {"@", "://"};
    for (size_t i = 0; i < NH_COUNT_OF(signs); i++)
        if (memmem(left.data, left.size, signs[i], strlen(signs[i])) &&
            memmem(right.data, right.size, signs[i], strlen(signs[i])))
            return true;
    nh_scanner a = nh_scanner_over(left), b = nh_scanner_over(right);
    bool has_digits = false;
    while (a.at < a.end) {
        if (nh_scan_at_digit(&a) && nh_scan_at_digit(&b)) {
            nh_scan_digits(&a, &(uint64_t){0});
            nh_scan_digits(&b, &(uint64_t){0});
            has_digits = true;
        } else if (!nh_scan_byte(&b, *a.at++)) {
            return false;
        }
    }
    return has_digits && b.at == b.end;
}

static bool holds_few_years(nh_records walk, size_t field) {
    size_t rows = 0, years = 0;
    for (nh_record row; take_used(&walk, &row); rows++)
        years += field < row.width && is_year(text_at(&walk, row, field));
    return 4 * years < rows;
}

static nh_csv_first_row study_first_row(const nh_records *rest, const nh_csv_options *options, nh_record first) {
    bool may_be_title = first.width > 1 && nh_csv_used_width(rest, first) == 1 && has_row_of_several(*rest);
    nh_csv_first_row found = {.may_be_above_header = may_be_title || has_second_header(*rest, options, first)};
    nh_records walk = *rest;
    nh_record second;
    if (!take_used(&walk, &second) || second.width != first.width)
        return found;
    for (size_t i = 0; i < first.width; i++) {
        nh_slice text = text_at(rest, first, i);
        found.years += is_year(text) && holds_few_years(*rest, i);
        found.codes += are_built_alike(text, text_at(rest, second, i)) &&
                       (shape_at(rest, options, first, i) & shape_at(rest, options, second, i)) == NH_SHAPE_STRING;
    }
    return found;
}

static nh_status tally_lines(nh_records *records, const nh_csv_options *options, uint64_t start, tally *out,
                             nh_error *err) {
    title above;
    nh_records_seek(records, start, 0);
    NH_TRY(find_table(records, options, NH_CSV_SKIP_SURE_TITLE, &above, err));
    NH_TRY(look_from(records, above.end, err));
    *out = (tally){.layout = {.separator = records->dialect.separator, .is_titled = above.end != start},
                   .notes = above.notes,
                   .lines = 1};
    nh_record first;
    do {
        if (nh_records_ready(records) == 0)
            return NH_OK;
        first = nh_records_take(records);
    } while (nh_record_is_blank(records, first));
    out->layout.width = first.width;
    out->agreeing = out->divided = 1;
    out->has_bad_quote = records->index.found.bad_quote != SIZE_MAX;
    nh_records walk = *records;
    for (nh_record row; take_used(&walk, &row); out->lines++) {
        out->agreeing += row.width == first.width;
        out->divided += row.width > 1;
    }
    if (out->agreeing < out->lines && (options->header || options->detect_header))
        find_spare_fields(*records, first, out);
    if (options->detect_header)
        out->layout.first = study_first_row(records, options, first);
    return NH_OK;
}

static bool is_well_formed(const tally *lines) { return lines->agreeing == lines->lines && !lines->has_bad_quote; }

/* Whether a file that is well-formed as one column is rather a table with this separator. A few lines may disagree, so
 * that a malformed row is reported as such. */
static bool outweighs_one_column(const tally *lines, const nh_csv_options *options, int usual) {
    if (lines->layout.is_titled)
        return lines->lines >= nh_max(lines->notes, 2) && 10 * lines->agreeing >= 9 * lines->lines;
    if (options->header || options->detect_header)
        return 2 * lines->divided > lines->lines;
    /* Commas are common in the text of a file of tabs. */
    return usual == ',' && 10 * lines->agreeing >= 9 * lines->lines;
}

static bool is_better(const tally *next, const tally *best) {
    size_t share = next->agreeing * best->lines * (best->has_bad_quote ? 2 : 1);
    size_t best_share = best->agreeing * next->lines * (next->has_bad_quote ? 2 : 1);
    if (share != best_share)
        return share > best_share;
    return next->notes != best->notes ? next->notes < best->notes : next->layout.width > best->layout.width;
}

static bool can_separate(const nh_csv_options *options, char byte) {
    const nh_dialect *dialect = &options->dialect;
    return byte != dialect->quote && byte != dialect->escape && byte != dialect->comment &&
           !holds_byte(options->null_value, byte) && !(dialect->line_end.size > 0 && dialect->line_end.data[0] == byte);
}

static bool makes_table(const tally *lines, size_t wanted_width) {
    return lines->layout.width > 1 && (wanted_width == 0 || lines->layout.width == wanted_width);
}

nh_status nh_csv_find_layout(nh_records *records, const nh_csv_options *options, int usual, size_t wanted_width,
                             nh_csv_layout *out, nh_error *err) {
    int announced;
    tally best;
    NH_TRY(nh_csv_rewind(records, options, &announced, err));
    uint64_t start = nh_records_position(records);
    if (!options->separator_given)
        records->dialect.separator = announced != NH_NO_BYTE ? announced : usual;
    NH_TRY(tally_lines(records, options, start, &best, err));
    bool has_table = makes_table(&best, wanted_width), is_one_column = best.layout.width == 1 && is_well_formed(&best);
    bool is_settled = options->separator_given || announced != NH_NO_BYTE ||
                      (has_table && is_well_formed(&best) && !best.layout.is_titled);
    /* A tie goes to the earlier one, and text holds tabs more rarely than semicolons. */
    for (const char *candidate = ",\t;|"; *candidate && !is_settled; candidate++) {
        tally next;
        if (*candidate == usual || !can_separate(options, *candidate))
            continue;
        records->dialect.separator = (uint8_t)*candidate;
        NH_TRY(tally_lines(records, options, start, &next, err));
        if (makes_table(&next, wanted_width) && (!is_one_column || outweighs_one_column(&next, options, usual)) &&
            (!has_table || is_better(&next, &best))) {
            best = next;
            has_table = true;
        }
    }
    *out = best.layout;
    records->dialect.separator = out->separator;
    return NH_OK;
}
