/* field.c: see field.h. */
#include "formats/csv/field.h"

nh_status nh_csv_unquote(nh_arena *arena, nh_dialect dialect, nh_slice field, nh_slice *out, nh_error *err) {
    nh_slice inner = nh_csv_strip_quotes(dialect.quote, field);
    *out = inner;
    if (inner.size == field.size || !(memchr(inner.data, dialect.quote, inner.size) ||
                                      (dialect.escape != NH_NO_BYTE && memchr(inner.data, dialect.escape, inner.size))))
        return NH_OK;
    char *text;
    NH_TAKE(arena, text, inner.size, err);
    size_t size = 0;
    for (size_t i = 0; i < inner.size; i++) {
        int byte = (uint8_t)inner.data[i], next = (uint8_t)inner.data[i + 1];
        i += byte == dialect.quote || (byte == dialect.escape && (next == dialect.quote || next == dialect.escape));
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
