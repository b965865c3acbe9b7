/* lexer.c: Spark SQL's tokens, and the escapes in its strings. */
#include "query/parse/lexer.h"
#include "base/utf8.h"
#include <stdlib.h>
#include <utf8proc.h>

#define DIGITS "0123456789"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_quote(char c) { return c == '\'' || c == '"'; }
static bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

/* The size of the character at `at`, or zero at the end. */
static utf8proc_ssize_t read_character(const char *at, utf8proc_int32_t *code) {
    return utf8proc_iterate((const utf8proc_uint8_t *)at, (utf8proc_ssize_t)strnlen(at, 4), code);
}

/* Each skip_ function gives the end of what starts at `at`, or NULL if that is never closed. */

static const char *skip_characters(const char *at, bool (*wanted)(utf8proc_int32_t code)) {
    utf8proc_int32_t code;
    for (utf8proc_ssize_t size; (size = read_character(at, &code)) > 0 && wanted(code);)
        at += size;
    return at;
}

static bool is_space(utf8proc_int32_t code) {
    enum { BYTE_ORDER_MARK = 0xFEFF };
    utf8proc_category_t category = utf8proc_category(code);
    return (code >= '\t' && code <= '\r') || code == BYTE_ORDER_MARK ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

static bool is_word_part(utf8proc_int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return code == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND);
}

static const char *skip_block_comment(const char *at) {
    size_t depth = 0;
    while (*at) {
        int change = starts_with(at, "/*") - starts_with(at, "*/");
        at += change ? 2 : 1;
        depth += change;
        if (depth == 0)
            return at;
    }
    return NULL;
}

static const char *skip_quoted(const char *at) {
    char quote = *at++;
    for (; *at; at++) {
        if ((*at == '\\' && quote != '`' && at[1]) || (*at == quote && at[1] == quote))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return NULL;
}

static const char *skip_raw_string(const char *at) {
    const char *close = strchr(at + 2, at[1]);
    return close ? close + 1 : NULL;
}

/* Digits that run into letters, as in 1st, are a name. */
static const char *skip_number(const char *start, nh_token_kind *kind) {
    const char *at = start + strspn(start, DIGITS);
    if (*at == '.')
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (is_digit(*exponent))
            at = exponent + strspn(exponent, DIGITS);
    }
    const char *end = skip_characters(at, is_word_part);
    bool has_suffix = nh_token_is_one_of(&(nh_token){NH_TOKEN_WORD, {at, end - at}}, "y s l f d bd");
    bool is_name = end > at && !has_suffix && end == skip_characters(start, is_word_part);
    *kind = is_name ? NH_TOKEN_WORD : NH_TOKEN_NUMBER;
    return end;
}

static const char *skip_symbol(const char *at) {
    static const char *const long_symbols[] = {"<=>", ">>>", "<=", ">=", "<>", "!=", "==", "!<",
                                               "!>",  "<<",  ">>", "||", "::", "->", "=>", "|>"};
    for (size_t i = 0; i < NH_COUNT_OF(long_symbols); i++)
        if (starts_with(at, long_symbols[i]))
            return at + strlen(long_symbols[i]);
    utf8proc_int32_t code;
    return at + read_character(at, &code);
}

static const char *skip_token(const char *at, nh_token_kind *kind) {
    *kind = *at == '`' ? NH_TOKEN_QUOTED : NH_TOKEN_STRING;
    if (*at == '`' || is_quote(*at))
        return skip_quoted(at);
    if ((*at == 'r' || *at == 'R') && is_quote(at[1]))
        return skip_raw_string(at);
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return skip_number(at, kind);
    const char *end = skip_characters(at, is_word_part);
    *kind = end > at ? NH_TOKEN_WORD : NH_TOKEN_SYMBOL;
    return end > at ? end : skip_symbol(at);
}

nh_status nh_sql_lex(nh_arena *arena, const char *text, nh_token **out, nh_error *err) {
    const char *valid_end = text + nh_utf8_valid_prefix(nh_slice_of(text)), *last_end = text;
    if (*valid_end)
        return nh_fail_at(err, ((nh_place){text, valid_end - text}), "PARSE_SYNTAX_ERROR", "the SQL is not UTF-8");
    nh_token *tokens = NULL;
    size_t count = 0;
    for (const char *at = text, *end; *(at = skip_characters(at, is_space)); at = end) {
        nh_place place = {text, at - text};
        if (starts_with(at, "--")) {
            end = at + strcspn(at, "\r\n");
        } else if (starts_with(at, "/*")) {
            if (!(end = skip_block_comment(at)))
                return nh_fail_at(err, place, "UNCLOSED_BRACKETED_COMMENT", "this comment is never closed");
        } else {
            nh_token_kind kind;
            if (!(last_end = end = skip_token(at, &kind)))
                return nh_fail_at(err, place, "PARSE_SYNTAX_ERROR", "this quote is never closed");
            NH_PUSH(arena, tokens, count, ((nh_token){kind, {at, end - at}}), err);
        }
    }
    for (int i = 0; i < NH_LOOKAHEAD; i++)
        NH_PUSH(arena, tokens, count, ((nh_token){NH_TOKEN_END, {last_end, 0}}), err);
    *out = tokens;
    return NH_OK;
}

bool nh_token_is_one_of(const nh_token *token, const char *choices) {
    if (token->kind != NH_TOKEN_WORD && token->kind != NH_TOKEN_SYMBOL)
        return false;
    for (size_t size; (size = strcspn(choices, " ")) > 0; choices += size + (choices[size] == ' '))
        if (size == token->text.size && strncasecmp(token->text.data, choices, size) == 0)
            return true;
    return false;
}

/* The value of exactly `count` digits, or -1. */
static int64_t read_digits(const char *at, size_t count, int base) {
    char digits[9] = {0};
    memcpy(digits, at, strnlen(at, count));
    bool complete = strspn(digits, base == 8 ? "01234567" : DIGITS "abcdefABCDEF") == count;
    return complete ? strtoll(digits, NULL, base) : -1;
}

/* Reads u0041, U00000041, 101 or a surrogate pair after a backslash. Gives -1 for anything else. */
static int64_t read_numeric_escape(const char *at, size_t *size) {
    if (*at != 'u' && *at != 'U') {
        *size = 3;
        return *at <= '1' ? read_digits(at, 3, 8) : -1;
    }
    *size = *at == 'u' ? 5 : 9;
    int64_t code = read_digits(at + 1, *size - 1, 16);
    if (code >> 10 != 0xD800 >> 10 || !starts_with(at + *size, "\\u"))
        return code;
    int64_t low = read_digits(at + *size + 2, 4, 16);
    if (low >> 10 != 0xDC00 >> 10)
        return code;
    *size += 6;
    return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
}

/* `at` follows a backslash. Gives the end of the escape. */
static const char *decode_escape(const char *at, nh_bytes *out) {
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1A";
    size_t size;
    int64_t code = read_numeric_escape(at, &size);
    if (code >= 0) {
        utf8proc_uint8_t bytes[4];
        bool valid = code <= INT32_MAX && utf8proc_codepoint_valid((utf8proc_int32_t)code);
        nh_bytes_append(out, bytes, utf8proc_encode_char(valid ? (utf8proc_int32_t)code : '?', bytes));
        return at + size;
    }
    if (*at == '%' || *at == '_') /* The backslash stays for LIKE. */
        nh_bytes_put(out, "\\");
    const char *letter = strchr(letters, *at);
    nh_bytes_append(out, letter ? &meanings[letter - letters] : at, 1);
    return at + 1;
}

void nh_token_decode(const nh_token *token, nh_bytes *out) {
    const char *at = token->text.data, *close = at + token->text.size - 1;
    if (token->kind == NH_TOKEN_WORD) {
        nh_bytes_append(out, at, token->text.size);
    } else if (*at != *close) { /* Raw. */
        nh_bytes_append(out, at + 2, token->text.size - 3);
    } else {
        for (at++; at < close;) {
            if (*at == '\\' && token->kind == NH_TOKEN_STRING) {
                at = decode_escape(at + 1, out);
            } else {
                nh_bytes_append(out, at, 1);
                at += *at == *close ? 2 : 1;
            }
        }
    }
}
