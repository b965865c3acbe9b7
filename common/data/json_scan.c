/* json_scan.c: see json_scan.h. Each rule takes the cursor and gives it back after what it read, or NULL if the text is
 * malformed. */
#include "data/json_scan.h"
#include "base/cpu.h"
#include "data/vector.h"
#include <ctype.h>
#if NH_X86
#include <emmintrin.h>
#endif

/* The compiler maps these to the vectors that every processor of its target has. */
enum { LANES = 16 };
typedef uint8_t lanes __attribute__((vector_size(LANES)));
typedef int8_t lane_flags __attribute__((vector_size(LANES)));

static NH_ALWAYS_INLINE lanes load_lanes(const char *bytes) {
    lanes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

static NH_ALWAYS_INLINE unsigned lane_bits(lane_flags flags) {
#if NH_X86
    return (unsigned)_mm_movemask_epi8((__m128i)flags);
#else
    lane_flags padded[4] = {flags};
    return (unsigned)nh_pack_booleans((const uint8_t *)padded);
#endif
}

typedef struct {
    nh_json_tape *tape;
    const char *end;
    nh_error *err;
    bool failed;         /* And *err says why. */
    const char *reached; /* The latest start of an element or member. */
} scanner;

static NH_ALWAYS_INLINE const char *run_out(const scanner *self) {
    self->tape->ran_out = true;
    return NULL;
}

/* A NUL is in place nowhere outside strings, so it can stand for the end. */
static NH_ALWAYS_INLINE char peek(const scanner *self, const char *at) {
    if (NH_LIKELY(at < self->end))
        return *at;
    run_out(self);
    return 0;
}
static NH_ALWAYS_INLINE bool allows(const scanner *self, nh_json_leniency what) { return self->tape->leniency & what; }
static NH_ALWAYS_INLINE bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
static NH_ALWAYS_INLINE bool is_name_part(char byte) {
    return byte == '$' || is_digit(byte) || (uint8_t)((byte | 0x20) - 'a') < 26 || byte & 0x80 || byte == '_';
}

static const char *skip_comment(const scanner *self, const char *at) {
    char second = peek(self, at + 1);
    if (second != '/' && second != '*')
        return NULL;
    nh_slice closer = nh_slice_of(second == '/' ? "\n" : "*/");
    const char *found = memmem(at + 2, (size_t)(self->end - at - 2), closer.data, closer.size);
    return found ? found + closer.size : second == '/' ? self->end : run_out(self);
}

static NH_ALWAYS_INLINE const char *skip_space(const scanner *self, const char *at) {
    for (char byte; (uint8_t)(byte = peek(self, at)) <= ' ' || byte == '/';) {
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
    size_t token = tape->count++;
    tape->tokens[token] = (nh_json_token){
        .text = text, .size = (uint32_t)(end - text), .end = token + 1, .kind = kind, .has_escapes = has_escapes};
    return end;
}

static const char *skip_escape(const scanner *self, const char *at) {
    char letter = peek(self, at + 1);
    if (letter == 'u') {
        for (size_t i = 2; i < 6; i++)
            if (!isxdigit((unsigned char)peek(self, at + i)))
                return NULL;
        return at + 6;
    }
    bool is_known =
        (letter && strchr(NH_JSON_ESCAPES, letter)) || (letter == '\'' && allows(self, NH_JSON_SINGLE_QUOTES));
    return is_known || (at + 1 < self->end && allows(self, NH_JSON_ANY_ESCAPE)) ? at + 2 : NULL;
}

/* `keeps` says whether the value gets a token. */
static NH_ALWAYS_INLINE const char *scan_string(scanner *self, const char *opening, uint8_t quote, bool keeps) {
    bool has_escapes = false;
    for (const char *at = opening + 1; at;) {
        lanes bytes = load_lanes(at);
        unsigned special = lane_bits((bytes == quote) | (bytes == '\\') | (bytes < ' '));
        if (special)
            at += (unsigned)__builtin_ctz(special);
        else
            at += LANES;
        if (NH_UNLIKELY(at >= self->end))
            return run_out(self);
        if (!special)
            continue;
        if (NH_LIKELY((uint8_t)*at == quote))
            return !keeps || add_token(self, NH_JSON_STRING, opening + 1, at, has_escapes) ? at + 1 : NULL;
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
        if (nh_json_same_text((nh_slice){start, (size_t)(end - start)}, nh_slice_of(words[i].text)))
            return add_token(self, words[i].kind, start, end, false);
    return NULL;
}

/* One or more. */
static NH_ALWAYS_INLINE const char *skip_digits(const scanner *self, const char *start) {
    const char *at = start;
    unsigned count;
    do {
        count = (unsigned)__builtin_ctz(~lane_bits(load_lanes(at) - '0' < 10));
        at += count;
        if (NH_UNLIKELY(at >= self->end)) {
            run_out(self);
            return self->end > start ? self->end : NULL;
        }
    } while (NH_UNLIKELY(count == LANES));
    return at > start ? at : NULL;
}

/* `digits` follows any sign, and is a digit. */
static NH_ALWAYS_INLINE const char *scan_number(scanner *self, const char *start, const char *digits, bool keeps) {
    const char *whole = skip_digits(self, digits), *at = whole;
    if (NH_UNLIKELY((*digits == '0') & (whole != digits + 1)) && !allows(self, NH_JSON_LEADING_ZEROS))
        return NULL;
    if (peek(self, at) == '.' && !(at = skip_digits(self, at + 1)))
        return NULL;
    if (peek(self, at) != ',') {
        if ((peek(self, at) | 0x20) == 'e')
            at = skip_digits(self, at + 1 + (peek(self, at + 1) == '+' || peek(self, at + 1) == '-'));
        if (!at || is_name_part(peek(self, at)))
            return NULL;
    }
    bool is_zero = (at == digits + 1) & (*digits == '0'); /* As an integer, it has no sign. */
    nh_json_kind kind = at == whole ? NH_JSON_INTEGER : NH_JSON_REAL;
    return keeps ? add_token(self, kind, is_zero ? digits : start, at, false) : at;
}

static NH_ALWAYS_INLINE bool at_quote(const scanner *self, const char *at) {
    return peek(self, at) == '"' || (peek(self, at) == '\'' && allows(self, NH_JSON_SINGLE_QUOTES));
}

static const char *refuse(const scanner *self, const char *reason) {
    self->tape->reason = reason;
    return NULL;
}

/* What follows a comma. */
static NH_ALWAYS_INLINE const char *skip_comma(const scanner *self, const char *at, char closer) {
    if (peek(self, at) != ',')
        return NULL;
    at = skip_space(self, at + 1);
    return peek(self, at) == closer ? refuse(self, NH_JSON_LAST_COMMA) : at;
}

static NH_NOINLINE const char *scan_rare_key(scanner *self, const char *start) {
    if (at_quote(self, start))
        return scan_string(self, start, (uint8_t)*start, true);
    const char *at = start;
    while (allows(self, NH_JSON_BARE_KEYS) && is_name_part(peek(self, at)))
        at++;
    return at > start ? add_token(self, NH_JSON_STRING, start, at, false) : NULL;
}

/* With its colon and the space after that. */
static NH_ALWAYS_INLINE const char *scan_key(scanner *self, const char *at, bool keeps) {
    if (!(at = NH_LIKELY(peek(self, at) == '"') ? scan_string(self, at, '"', keeps) : scan_rare_key(self, at)))
        return NULL;
    if (NH_UNLIKELY(peek(self, at) != ':') && peek(self, at = skip_space(self, at)) != ':')
        return NULL;
    return skip_space(self, at + 1);
}

static NH_NOINLINE const char *scan_rare_value(scanner *self, const char *at) {
    if (at_quote(self, at))
        return scan_string(self, at, (uint8_t)*at, true);
    return peek(self, at) == '-' && is_digit(peek(self, at + 1)) ? scan_number(self, at, at + 1, true)
                                                                 : scan_word(self, at);
}

static const char *keep_container(scanner *self, const char *at, unsigned depth);
static const char *skip_container(scanner *self, const char *at, unsigned depth);

/* Without `keeps` it may still add tokens, which the caller takes back. */
static NH_ALWAYS_INLINE const char *scan_value(scanner *self, const char *at, unsigned depth, bool keeps) {
    char first = peek(self, at);
    if (first == '"')
        return scan_string(self, at, '"', keeps);
    if (is_digit(first))
        return scan_number(self, at, at, keeps);
    if (first == '{' || first == '[')
        return (keeps ? keep_container : skip_container)(self, at, depth + 1);
    return scan_rare_value(self, at);
}

/* Gives the place of the closer. */
static NH_ALWAYS_INLINE const char *scan_items(scanner *self, const char *at, unsigned depth, char closer, bool keeps,
                                               uint32_t *count) {
    at = skip_space(self, at + 1);
    if (peek(self, at) == closer)
        return at;
    do {
        ++*count;
        self->reached = at;
        if ((closer == '}' && !(at = scan_key(self, at, keeps))) || !(at = scan_value(self, at, depth, keeps)))
            return NULL;
        if (peek(self, at) != ',' && peek(self, at = skip_space(self, at)) == closer)
            return at;
    } while ((at = skip_comma(self, at, closer)));
    return NULL;
}

static NH_ALWAYS_INLINE const char *scan_container(scanner *self, const char *start, unsigned depth, bool keeps) {
    bool is_object = *start == '{';
    size_t token = self->tape->count;
    if (depth > NH_MAX_JSON_DEPTH)
        return refuse(self, "values nest more than 1000 deep");
    if (keeps && !add_token(self, is_object ? NH_JSON_OBJECT : NH_JSON_ARRAY, start, start, false))
        return NULL;
    uint32_t count = 0;
    const char *last = is_object ? scan_items(self, start, depth, '}', keeps, &count)
                                 : scan_items(self, start, depth, ']', keeps, &count);
    if (last && keeps) {
        nh_json_token *container = &self->tape->tokens[token];
        container->size = count;
        container->end = (uint32_t)self->tape->count;
        container->text_size = (uint32_t)(last + 1 - start);
    }
    return last ? last + 1 : NULL;
}

static const char *keep_container(scanner *self, const char *at, unsigned depth) {
    return scan_container(self, at, depth, true);
}

static const char *skip_container(scanner *self, const char *at, unsigned depth) {
    size_t first = self->tape->count;
    at = scan_container(self, at, depth, false);
    self->tape->count = first;
    return at;
}

/* Moves the text on to the rest, or if there is none takes back the tokens from `first` on. */
static NH_ALWAYS_INLINE nh_status conclude(const scanner *self, size_t first, const char *rest, nh_slice *text) {
    nh_json_tape *tape = self->tape;
    if (rest) {
        *text = (nh_slice){rest, (size_t)(self->end - rest)};
        return NH_OK;
    }
    tape->last_sound = self->reached;
    tape->count = first;
    return self->failed ? NH_FAILED : NH_OK;
}

nh_status nh_json_scan(nh_json_tape *tape, nh_slice *text, uint32_t *root, nh_error *err) {
    scanner self = {.tape = tape, .end = text->data + text->size, .err = err};
    size_t first = tape->count;
    const char *start = skip_space(&self, text->data);
    self.reached = start;
    const char *rest = scan_value(&self, start, 0, true);
    *root = rest ? (uint32_t)first : start == self.end ? NH_JSON_ABSENT : NH_JSON_MALFORMED;
    return conclude(&self, first, rest, text);
}

void nh_json_tape_free(nh_json_tape *tape) { nh_free(tape->tokens); }

nh_slice nh_json_skip_space(nh_json_tape *tape, nh_slice text) {
    scanner self = {.tape = tape, .end = text.data + text.size};
    const char *rest = skip_space(&self, text.data);
    return (nh_slice){rest, (size_t)(self.end - rest)};
}

/* Records. */

nh_status nh_json_keys_add(nh_json_keys *keys, nh_slice name, nh_json_key **out, nh_error *err) {
    uint64_t place;
    if ((*out = nh_json_find_named(&keys->by_name, name, &place)))
        return NH_OK;
    NH_NEW(keys->arena, *out, 1, err);
    (*out)->name = (nh_slice){nh_arena_text(keys->arena, name.data, name.size), name.size};
    NH_TRY(nh_check_allocated((*out)->name.data, err));
    return nh_map_put(keys->arena, &keys->by_name, place, *out, err);
}

/* Other keys are remembered too, so that they can be predicted, but only as many as real records have. */
static nh_status look_up_key(nh_json_keys *keys, const nh_json_token *token, nh_json_key **out, nh_error *err) {
    enum { MOST_STRANGERS = 4096 };
    nh_arena_mark mark = nh_arena_here(keys->arena);
    nh_slice name;
    NH_TRY(nh_json_text(keys->arena, token, &name, err));
    *out = nh_json_find_named(&keys->by_name, name, &(uint64_t){0});
    if (!*out && keys->stranger_count++ < MOST_STRANGERS && token->size < NH_JSON_LEAD_BYTES)
        return nh_json_keys_add(keys, name, out, err);
    *out = *out ? *out : &keys->other;
    nh_arena_rewind(keys->arena, mark);
    return NH_OK;
}

/* Reads on from the value of `key` to the next value or past the object, and expects the same the next time. */
static NH_NOINLINE const char *learn_lead(scanner *self, nh_json_keys *keys, nh_json_key *key, const char *start) {
    bool is_first = key == &keys->opening;
    const char *at = skip_space(self, start + is_first);
    key->lead_size = 0;
    key->follower = NULL;
    if (peek(self, at) == '}') {
        at++;
    } else {
        if (!is_first)
            at = skip_comma(self, at, '}');
        if (!at || !(at = scan_key(self, at, true)))
            return NULL;
        const nh_json_token *name = &self->tape->tokens[--self->tape->count];
        if ((self->failed = look_up_key(keys, name, &key->follower, self->err) != NH_OK))
            return NULL;
    }
    if (at - start <= NH_JSON_LEAD_BYTES) {
        memcpy(key->lead, start, NH_JSON_LEAD_BYTES);
        key->lead_size = (uint32_t)(at - start);
    }
    return at;
}

static NH_ALWAYS_INLINE bool is_at_lead(const scanner *self, const nh_json_key *key, const char *at) {
    size_t size = key->lead_size;
    if (NH_UNLIKELY(size - 1 >= (size_t)(self->end - at)))
        return false;
    uint64_t same = lane_bits(load_lanes(at) == load_lanes(key->lead));
    if (size > LANES)
        for (size_t i = LANES; i < NH_JSON_LEAD_BYTES; i += LANES)
            same |= (uint64_t)lane_bits(load_lanes(at + i) == load_lanes(key->lead + i)) << i;
    return (size_t)__builtin_ctzll(~same) >= size;
}

static NH_NOINLINE const char *scan_any_member(scanner *self, const char *at, bool keeps) {
    size_t first = self->tape->count;
    at = skip_space(self, at);
    at = keeps ? scan_value(self, at, 1, true) : scan_value(self, at, 1, false);
    if (at && !keeps)
        self->tape->count = first;
    return at;
}

static NH_ALWAYS_INLINE const char *scan_member(scanner *self, const char *at, bool keeps) {
    char first = peek(self, at);
    if (first == '"')
        return scan_string(self, at, '"', keeps);
    return is_digit(first) ? scan_number(self, at, at, keeps) : scan_any_member(self, at, keeps);
}

nh_status nh_json_scan_record(nh_json_tape *tape, nh_json_keys *keys, size_t row, nh_slice *text, bool *is_sound,
                              nh_error *err) {
    scanner self = {.tape = tape, .end = text->data + text->size, .err = err};
    size_t first = tape->count;
    const char *at = text->data;
    for (nh_json_key *key = &keys->opening; at;) {
        self.reached = at;
        at = NH_LIKELY(is_at_lead(&self, key, at)) ? at + key->lead_size : learn_lead(&self, keys, key, at);
        if (!at || !(key = key->follower))
            break;
        self.reached = at;
        if (key->values) {
            key->values[row] = (uint32_t)tape->count;
            at = scan_member(&self, at, true);
        } else {
            at = scan_member(&self, at, false);
        }
    }
    *is_sound = at != NULL;
    return conclude(&self, first, at, text);
}
