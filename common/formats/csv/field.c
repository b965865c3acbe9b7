/* field.c: see field.h. */
#include "formats/csv/field.h"

nh_status nh_csv_unquote(nh_arena *arena, const nh_dialect *dialect, nh_slice field, nh_slice *out, nh_error *err) {
    int quote = dialect->quote, escape = dialect->escape;
    nh_slice inner = nh_csv_strip_quotes(quote, field);
    *out = inner;
    if (inner.size == field.size ||
        !(memchr(inner.data, quote, inner.size) || (escape != NH_NO_BYTE && memchr(inner.data, escape, inner.size))))
        return NH_OK;
    char *text;
    NH_TAKE(arena, text, inner.size, err);
    size_t size = 0;
    for (size_t i = 0; i < inner.size; i++) {
        int byte = (uint8_t)inner.data[i], next = (uint8_t)inner.data[i + 1];
        /* Text follows the closing quote, which the dialect forgives. */
        if (byte == quote && next != quote) {
            *out = field;
            return NH_OK;
        }
        i += byte == quote || (byte == escape && (next == quote || next == escape));
        text[size++] = inner.data[i];
    }
    *out = (nh_slice){text, size};
    return NH_OK;
}

bool nh_csv_value_text(const nh_csv_options *options, nh_slice field, nh_slice *out) {
    nh_slice text = nh_csv_strip_quotes(options->dialect.quote, field);
    if (nh_csv_is_null(options, text))
        return false;
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    while (text.size > 0 && text.data[0] == ' ')
        text = (nh_slice){text.data + 1, text.size - 1};
    *out = text;
    return !nh_csv_is_null(options, text);
}

size_t nh_csv_used_width(const nh_records *records, nh_record record) {
    size_t width = nh_record_is_comment(records, record) ? 0 : record.width;
    while (width > 0 && nh_trim_space(nh_record_field(records, record.mark, width - 1), true, false).size == 0)
        width--;
    return width;
}
