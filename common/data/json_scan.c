/* json_scan.c: see json_scan.h. Each rule takes the cursor and gives it back after what it read, or NULL if the text is
 * malformed. */
#include "data/json_scan.h"
#include <ctype.h>
#include <utf8proc.h>

typedef struct {
    nh_json_tape *tape;
    const char *end;
    nh_error *err;
    bool failed; /* And *err says why. */
} scanner;

/* A NUL is in place nowhere outside strings, so it can stand for the end. */
static NH_ALWAYS_INLINE char peek(const scanner *self, const char *at) { return at < self->end ? *at : 0; }
static NH_ALWAYS_INLINE bool allows(const scanner *self, nh_json_leniency what) { return self->tape->leniency & what; }
static NH_ALWAYS_INLINE bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static bool is_name_part(char byte) {
    return isalnum((unsigned char)byte) || byte & 0x80 || byte == '_' || byte == '$';
}

static const char *skip_comment(const scanner *self, const char *at) {
    char second = peek(self, at + 1);
    if (second != '/' && second != '*')
        return NULL;
    nh_slice closer = nh_slice_of(second == '/' ? "\n" : "*/");
    const char *found = memmem(at + 2, (size_t)(self->end - at - 2), closer.data, closer.size);
    return found ? found + closer.size : second == '/' ? self->end : NULL;
}

static NH_ALWAYS_INLINE const char *skip_space(const scanner *self, const char *at) {
    for (char byte; (uint8_t)(byte = peek(self, at)) <= '/';) {
        const char *next = byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r' ? at + 1
                           : byte == '/' && allows(self, NH_JSON_COMMENTS)             ? skip_comment(self, at)
                                                                                       : NULL;
        if (!next)
            break;
        at = next;
    }
    return at;
}

static NH_NOINLINE nh_status grow(scanner *self) {
    nh_json_tape *tape = self->tape;
    if (tape->count >= INT32_MAX)
        return nh_fail(self->err, "COLLECTION_SIZE_LIMIT_EXCEEDED", "one batch of JSON has over %d values", INT32_MAX);
    return nh_grow(tape->budget, &tape->tokens, &tape->capacity, tape->count + 1, sizeof *tape->tokens, self->err);
}

/* Gives back `end`, the end of the text. */
static NH_ALWAYS_INLINE const char *add_token(scanner *self, nh_json_kind kind, const char *text, const char *end,
                                              bool has_escapes) {
    nh_json_tape *tape = self->tape;
    if (NH_UNLIKELY(tape->count == tape->capacity) && (self->failed = grow(self) != NH_OK))
        return NULL;
    tape->tokens[tape->count] = (nh_json_token){text, (uint32_t)(end - text), tape->count + 1, kind, has_escapes};
    tape->count++;
    return end;
}

static const char ESCAPES[] = "\"\\/bfnrt", ESCAPED[] = "\"\\/\b\f\n\r\t";

static const char *skip_escape(const scanner *self, const char *at) {
    char letter = peek(self, at + 1);
    if (letter == 'u') {
        for (size_t i = 2; i < 6; i++)
            if (!isxdigit((unsigned char)peek(self, at + i)))
                return NULL;
        return at + 6;
    }
    bool is_known =
        memchr(ESCAPES, letter, sizeof ESCAPES - 1) || (letter == '\'' && allows(self, NH_JSON_SINGLE_QUOTES));
    return is_known || (at + 1 < self->end && allows(self, NH_JSON_ANY_ESCAPE)) ? at + 2 : NULL;
}

/* The top bit of the first byte that is the quote, a backslash or a control character is the lowest bit set. */
static NH_ALWAYS_INLINE uint64_t find_special(uint64_t word, char quote) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t quotes = word ^ ones * (uint8_t)quote, slashes = word ^ ones * '\\';
    return ((quotes - ones) | (slashes - ones) | (word - ones * ' ')) & ~word & ones << 7;
}

static NH_ALWAYS_INLINE const char *scan_string(scanner *self, const char *opening) {
    bool has_escapes = false;
    for (const char *at = opening + 1; at && at < self->end;) {
        uint64_t special = find_special(nh_load64(at), *opening);
        at += special ? __builtin_ctzll(special) / 8 : 8;
        if (!special || at >= self->end)
            continue;
        if (*at == *opening)
            return add_token(self, NH_JSON_STRING, opening + 1, at, has_escapes) ? at + 1 : NULL;
        has_escapes |= *at == '\\';
        at = *at == '\\' ? skip_escape(self, at) : allows(self, NH_JSON_CONTROL_CHARACTERS) ? at + 1 : NULL;
    }
    return NULL;
}

static const char *scan_word(scanner *self, const char *start) {
    static const struct {
        const char *text;
        nh_json_kind kind;
    } words[] = {{"null", NH_JSON_NULL},      {"true", NH_JSON_BOOLEAN},  {"false", NH_JSON_BOOLEAN},
                 {"NaN", NH_JSON_REAL},       {"Infinity", NH_JSON_REAL}, {"+Infinity", NH_JSON_REAL},
                 {"-Infinity", NH_JSON_REAL}, {"+INF", NH_JSON_REAL},     {"-INF", NH_JSON_REAL}};
    const char *end = start + (start < self->end);
    while (is_name_part(peek(self, end)))
        end++;
    for (size_t i = 0; i < NH_COUNT_OF(words) && (words[i].kind != NH_JSON_REAL || allows(self, NH_JSON_NON_FINITE));
         i++)
        if (nh_slice_compare((nh_slice){start, (size_t)(end - start)}, nh_slice_of(words[i].text)) == 0)
            return add_token(self, words[i].kind, start, end, false);
    return NULL;
}

/* One or more. */
static NH_ALWAYS_INLINE const char *skip_digits(const scanner *self, const char *start) {
    const char *at = start;
    while (is_digit(peek(self, at)))
        at++;
    return at > start ? at : NULL;
}

static NH_ALWAYS_INLINE const char *scan_number(scanner *self, const char *start) {
    const char *digits = start + (peek(self, start) == '-'), *whole = skip_digits(self, digits), *at = whole;
    if (!whole)
        return scan_word(self, start);
    if (*digits == '0' && whole > digits + 1 && !allows(self, NH_JSON_LEADING_ZEROS))
        return NULL;
    if (peek(self, at) == '.')
        at = skip_digits(self, at + 1);
    if (at && (peek(self, at) | 0x20) == 'e')
        at = skip_digits(self, at + 1 + (peek(self, at + 1) == '+' || peek(self, at + 1) == '-'));
    if (!at || is_name_part(peek(self, at)))
        return NULL;
    bool is_zero = at == digits + 1 && *digits == '0'; /* As an integer, it has no sign. */
    return add_token(self, at == whole ? NH_JSON_INTEGER : NH_JSON_REAL, is_zero ? digits : start, at, false);
}

static NH_ALWAYS_INLINE bool at_quote(const scanner *self, const char *at) {
    return peek(self, at) == '"' || (peek(self, at) == '\'' && allows(self, NH_JSON_SINGLE_QUOTES));
}

static const char *scan_bare_key(scanner *self, const char *start) {
    const char *at = start;
    while (allows(self, NH_JSON_BARE_KEYS) && is_name_part(peek(self, at)))
        at++;
    return at > start ? add_token(self, NH_JSON_STRING, start, at, false) : NULL;
}

/* With its colon and the space after that. */
static NH_ALWAYS_INLINE const char *scan_key(scanner *self, const char *at) {
    if (!(at = at_quote(self, at) ? scan_string(self, at) : scan_bare_key(self, at)))
        return NULL;
    at = skip_space(self, at);
    return peek(self, at) == ':' ? skip_space(self, at + 1) : NULL;
}

static const char *scan_container(scanner *self, const char *at, unsigned depth);

static NH_ALWAYS_INLINE const char *scan_value(scanner *self, const char *at, unsigned depth) {
    if (at_quote(self, at))
        return scan_string(self, at);
    return peek(self, at) == '{' || peek(self, at) == '[' ? scan_container(self, at, depth + 1) : scan_number(self, at);
}

static const char *scan_container(scanner *self, const char *at, unsigned depth) {
    bool is_object = *at == '{';
    char closer = is_object ? '}' : ']';
    size_t token = self->tape->count;
    if (depth > NH_MAX_JSON_DEPTH || !add_token(self, is_object ? NH_JSON_OBJECT : NH_JSON_ARRAY, at, at, false))
        return NULL;
    uint32_t count = 0;
    for (at = skip_space(self, at + 1); peek(self, at) != closer; at = skip_space(self, at)) {
        if (count++ > 0)
            at = peek(self, at) == ',' ? skip_space(self, at + 1) : NULL;
        if (at && is_object)
            at = scan_key(self, at);
        if (!at || !(at = scan_value(self, at, depth)))
            return NULL;
    }
    self->tape->tokens[token].size = count;
    self->tape->tokens[token].end = (uint32_t)self->tape->count;
    return at + 1;
}

nh_status nh_json_scan(nh_json_tape *tape, nh_slice *text, uint32_t *root, nh_error *err) {
    scanner self = {tape, text->data + text->size, err, false};
    size_t first = tape->count;
    const char *start = skip_space(&self, text->data), *rest = scan_value(&self, start, 0);
    *root = rest ? (uint32_t)first : start == self.end ? NH_JSON_ABSENT : NH_JSON_MALFORMED;
    if (rest)
        *text = (nh_slice){rest, (size_t)(self.end - rest)};
    else
        tape->count = first;
    return self.failed ? NH_FAILED : NH_OK;
}

void nh_json_tape_free(nh_json_tape *tape) { nh_free(tape->tokens); }

static int32_t read_hex(const char *digits) {
    int32_t value = 0;
    for (size_t i = 0; i < 4; i++)
        value = value * 16 + (is_digit(digits[i]) ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    return value;
}

/* Reads \uXXXX, or a pair of them. As in Java, half a pair becomes a question mark. */
static int32_t read_code_point(const char **at, const char *end) {
    int32_t high = read_hex(*at + 2);
    *at += 6;
    if (high >> 11 != 0xd800 >> 11)
        return high;
    int32_t low = end - *at >= 6 && memcmp(*at, "\\u", 2) == 0 ? read_hex(*at + 2) : 0;
    if (high >= 0xdc00 || low >> 10 != 0xdc00 >> 10)
        return '?';
    *at += 6;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

size_t nh_json_unescape(const nh_json_token *string, char *out) {
    char *next = out;
    for (const char *at = string->text, *end = at + string->size; at < end;) {
        if (*at != '\\') {
            *next++ = *at++;
        } else if (at[1] == 'u') {
            next += utf8proc_encode_char(read_code_point(&at, end), (uint8_t *)next);
        } else {
            const char *known = memchr(ESCAPES, at[1], sizeof ESCAPES - 1);
            *next++ = known ? ESCAPED[known - ESCAPES] : at[1];
            at += 2;
        }
    }
    return (size_t)(next - out);
}

nh_status nh_json_find_key(nh_arena *arena, const nh_json_tape *tape, uint32_t object, nh_slice name, uint32_t *key,
                           nh_error *err) {
    for (; *key < tape->tokens[object].end; *key = tape->tokens[*key + 1].end) {
        nh_slice text;
        NH_TRY(nh_json_text(arena, &tape->tokens[*key], &text, err));
        if (text.size == name.size && memcmp(text.data, name.data, name.size) == 0)
            break;
    }
    return NH_OK;
}
