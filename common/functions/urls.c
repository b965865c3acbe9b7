/* urls.c: the encoding of HTML forms, and the parts of a URL as Java's URI finds them, by RFC 2396. */
#include "data/print.h"
#include "functions/draft.h"
#include "functions/encodings.h"

static NH_ALWAYS_INLINE bool is_alphanumeric(char character) { return nh_digit_value(character) < NH_MOST_BASE; }
static NH_ALWAYS_INLINE bool is_letter(char character) { return is_alphanumeric(character) && character > '9'; }

/* The byte that %XX stands for at the offset, or -1. */
static NH_ALWAYS_INLINE int escaped_byte(nh_slice text, size_t offset) {
    if (text.size - offset < 3)
        return -1;
    unsigned high = nh_digit_value(text.data[offset + 1]), low = nh_digit_value(text.data[offset + 2]);
    return (high | low) < 16 ? (int)(high << 4 | low) : -1;
}

/* Forms. */

static inline nh_status draft_encoded(nh_call *call, size_t row, nh_draft *draft, NH_UNUSED nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (is_alphanumeric(byte) || nh_is_among(".-*_ ", byte))
            nh_draft_add_byte(draft, (char)(byte == ' ' ? '+' : byte));
        else
            nh_draft_add(draft,
                         (nh_slice){(char[]){'%', NH_UPPER_HEX[(uint8_t)byte >> 4], NH_UPPER_HEX[byte & 15]}, 3});
    }
    return NH_OK;
}
NH_DRAFT_KERNEL(encode_kernel, draft_encoded)

static inline nh_status draft_decoded(nh_call *call, size_t row, nh_draft *draft, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t i = 0; i < text.size; i += text.data[i] == '%' ? 3 : 1) {
        int byte = text.data[i] == '%' ? escaped_byte(text, i) : text.data[i] == '+' ? ' ' : (uint8_t)text.data[i];
        if (byte < 0)
            return nh_fail(err, "CANNOT_DECODE_URL",
                           "%s has a %% without two hexadecimal digits; try_url_decode gives null instead",
                           nh_arg_label(call, 0, row).text);
        nh_draft_add_byte(draft, (char)byte);
    }
    return NH_OK;
}
NH_DRAFT_KERNEL(decode_bytes, draft_decoded)

/* The bytes become a string as in a cast, which replaces what is not UTF-8. */
static nh_status decode_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    NH_TRY(decode_bytes(call, out, err));
    nh_vector bytes = *out;
    bytes.type = nh_type_of(NH_BINARY);
    return nh_print_vector(call->scratch, &bytes, call->settings->zone, out, err);
}

/* Parts. One that is absent has no data. */

typedef enum { HOST, PATH, QUERY, REF, PROTOCOL, FILE_PART, AUTHORITY, USERINFO, PART_COUNT } url_part;
static const char *const part_names[] = {"HOST", "PATH", "QUERY", "REF", "PROTOCOL", "FILE", "AUTHORITY", "USERINFO"};

/* Cuts the text at the first separator, and gives what followed that. */
static nh_slice cut_after(nh_slice *text, char separator) {
    const char *found = memchr(text->data, separator, text->size);
    if (!found)
        return (nh_slice){0};
    nh_slice rest = nh_text_from(*text, (size_t)(found - text->data) + 1);
    text->size -= rest.size + 1;
    return rest;
}

static bool has_only(nh_slice text, const char *marks) {
    for (size_t i = 0; i < text.size; i++)
        if (!is_alphanumeric(text.data[i]) && !nh_is_among(marks, text.data[i]))
            return false;
    return true;
}

/* Beyond ASCII, Java takes all but controls and spaces. */
static bool is_escaped_well(nh_slice text) {
    for (size_t i = 0; i < text.size; i = nh_next_character(text, i)) {
        int32_t character = nh_code_point(text, i);
        if (character <= ' ' || (character == '%' && escaped_byte(text, i) < 0))
            return false;
        if (character < 0x7f) {
            if (!is_alphanumeric(text.data[i]) && nh_is_among("\"<>\\^`{|}#", text.data[i]))
                return false;
            continue;
        }
        utf8proc_category_t category = utf8proc_category(character);
        if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC)
            return false;
    }
    return true;
}

static bool is_address(nh_slice host) {
    for (int count = 0; count < 4; count++) {
        nh_slice rest = host.data ? cut_after(&host, '.') : host;
        unsigned value = 0;
        for (size_t i = 0; i < host.size && value <= UINT8_MAX; i++)
            value = nh_digit_value(host.data[i]) < 10 ? value * 10 + nh_digit_value(host.data[i]) : UINT8_MAX + 1;
        if (host.size == 0 || value > UINT8_MAX)
            return false;
        host = rest;
    }
    return !host.data;
}

/* Of several labels, the last starts with a letter. */
static bool is_host_name(nh_slice host) {
    for (bool is_first = true;; is_first = false) {
        nh_slice rest = cut_after(&host, '.');
        if (host.size == 0 || !has_only(host, "-") || host.data[0] == '-' || host.data[host.size - 1] == '-')
            return false;
        if (rest.size == 0)
            return is_first || is_letter(host.data[0]);
        host = rest;
    }
}

/* An authority that is not like user@host:port has no parts. Only one that is may have brackets. */
static bool read_authority(nh_slice text, nh_slice *parts) {
    nh_slice user = text, server = cut_after(&user, '@'), host = server.data ? server : text, port;
    bool is_host;
    if (host.size > 0 && host.data[0] == '[') {
        nh_slice address = nh_text_from(host, 1), after = cut_after(&address, ']');
        host.size = address.size + 2;
        port = nh_text_from(after.data ? after : host, after.size > 0);
        is_host = after.data && (after.size == 0 || after.data[0] == ':') && has_only(address, ":.%") &&
                  nh_has_any(address, ":");
    } else {
        port = cut_after(&host, ':');
        is_host = is_host_name(host) || is_address(host);
    }
    parts[AUTHORITY] = text.size > 0 ? text : (nh_slice){0};
    if (!is_host || nh_skip_over(port, 0, "0123456789") < port.size)
        return !nh_has_any(text, "[]");
    parts[HOST] = host;
    parts[USERINFO] = server.data ? user : server;
    return true;
}

/* Gives whether the URL is well-formed. */
static bool read_url(nh_slice text, nh_slice *parts) {
    parts[REF] = cut_after(&text, '#');
    if (!is_escaped_well(text) || !is_escaped_well(parts[REF]))
        return false;
    nh_slice scheme = text, rest = cut_after(&scheme, ':');
    if (rest.data && !nh_has_any(scheme, "/?")) {
        if (scheme.size == 0 || !is_letter(scheme.data[0]) || !has_only(scheme, "+-.") || rest.size == 0)
            return false;
        parts[PROTOCOL] = scheme;
        if (rest.data[0] != '/')
            return true;
        text = rest;
    }
    bool has_authority = text.size >= 2 && memcmp(text.data, "//", 2) == 0;
    if (has_authority && text.size == 2 && !parts[REF].data)
        return false;
    const char *end = text.data + text.size;
    parts[QUERY] = cut_after(&text, '?');
    if (has_authority) {
        nh_slice authority = nh_text_from(text, 2);
        cut_after(&authority, '/');
        if (!read_authority(authority, parts))
            return false;
        text = nh_text_from(text, 2 + authority.size);
    }
    parts[PATH] = text;
    parts[FILE_PART] = (nh_slice){text.data, (size_t)(end - text.data)};
    return !nh_has_any(text, "[]");
}

static nh_slice query_value(nh_slice query, nh_slice key) {
    while (query.data) {
        nh_slice rest = cut_after(&query, '&');
        if (query.size > key.size && query.data[key.size] == '=' && nh_text_has(query, 0, key))
            return nh_text_from(query, key.size + 1);
        query = rest;
    }
    return query;
}

static inline nh_status parse_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice parts[PART_COUNT + 1] = {0};
    size_t wanted = 0;
    while (wanted < PART_COUNT && nh_slice_compare(nh_arg_text(call, 1, row), nh_slice_of(part_names[wanted])) != 0)
        wanted++;
    bool has_key = call->binding->arg_count > 2;
    if (has_key && wanted != QUERY)
        return nh_put_null(call, out, row, err);
    if (!read_url(nh_arg_text(call, 0, row), parts))
        return nh_fail(err, "INVALID_URL", "%s is not a URL; try_parse_url gives null instead",
                       nh_arg_label(call, 0, row).text);
    nh_slice part = has_key ? query_value(parts[QUERY], nh_arg_text(call, 2, row)) : parts[wanted];
    return part.data ? nh_put_part(out, row, part, 0, part.size) : nh_put_null(call, out, row, err);
}
NH_ROW_KERNEL(parse_kernel, parse_row)

#define PARSES "url string, partToExtract string, key string? -> string"

static const nh_function functions[] = {
    {"url_encode", NULL, "str string -> string", "The string as an HTML form encodes it.", .flags = NH_KEEPS_NULLS,
     .kernel = encode_kernel},
    {"url_decode", NULL, "str string -> string", "The inverse of url_encode.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = decode_kernel},
    {"try_url_decode", NULL, "str string -> string", "As url_decode, or null if the string is malformed.",
     .flags = NH_KEEPS_NULLS | NH_LENIENT, .kernel = decode_kernel},
    {"parse_url", NULL, PARSES,
     "The PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, REF or QUERY of a URL, or the value of one key of its "
     "QUERY.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = parse_kernel},
    {"try_parse_url", NULL, PARSES, "As parse_url, or null if the URL is malformed.",
     .flags = NH_KEEPS_NULLS | NH_LENIENT, .kernel = parse_kernel},
};
NH_FAMILY(nh_url_functions, "URLs", functions);
