/* regex.c: rewrites what Java spells differently, and keeps literals and single classes away from PCRE2. */
#include "functions/regex.h"
#include "functions/characters.h"
#include <ctype.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { FIRST_STACK_BYTES = 32 << 10, MOST_STACK_BYTES = 64 << 20, SHOWN_BYTES = 200 };

struct nh_regex {
    nh_bytes pattern; /* As given, and a NUL. Empty while none is held. */
    pcre2_code *code; /* NULL for a literal. */
    pcre2_compile_context *compiling;
    pcre2_match_context *matching;
    pcre2_jit_stack *stack;
    pcre2_match_data *groups;
    bool is_class;
    nh_byte_class class;
    nh_cut cut;
};

static void close_regex(void *object) {
    nh_regex *regex = object;
    nh_bytes_free(&regex->pattern);
    pcre2_code_free(regex->code);
    pcre2_compile_context_free(regex->compiling);
    pcre2_match_context_free(regex->matching);
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_data_free(regex->groups);
}

nh_status nh_regex_prepare(nh_call *call, nh_arena *arena, nh_error *err) {
    nh_regex *regex;
    NH_NEW(arena, regex, 1, err);
    NH_TRY(nh_arena_defer(arena, close_regex, regex, err));
    NH_TRY(nh_check_allocated(regex->compiling = pcre2_compile_context_create(NULL), err));
    NH_TRY(nh_check_allocated(regex->matching = pcre2_match_context_create(NULL), err));
    NH_TRY(nh_check_allocated(regex->groups = pcre2_match_data_create(1, NULL), err));
    pcre2_set_newline(regex->compiling, PCRE2_NEWLINE_ANYCRLF);
    regex->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL); /* NULL where there is no JIT. */
    pcre2_jit_stack_assign(regex->matching, NULL, regex->stack);
    call->state = regex;
    return NH_OK;
}

static nh_slice pattern_of(const nh_regex *regex) { return (nh_slice){regex->pattern.data, regex->pattern.size - 1}; }

static nh_status fail_pattern(const char *pattern, const char *reason, nh_error *err) {
    return nh_fail(err, "INVALID_PARAMETER_VALUE.PATTERN", "cannot use the regular expression \"%.*s\": %s",
                   SHOWN_BYTES, pattern, reason);
}

/* From Java's spelling to PCRE2's. Each step takes the rest of the pattern, and returns how much of it is done. */

typedef struct {
    nh_bytes text;
    uint32_t options;
    size_t class_depth;
    const char *refusal;
} translation;

static size_t copy(translation *out, const char *rest, size_t size) {
    nh_bytes_append(&out->text, rest, size);
    return size;
}

static size_t translate_property(translation *out, const char *rest) {
    static const char *const posix[] = {"Lower", "Upper", "ASCII", "Alpha", "Digit",  "Alnum", "Punct",
                                        "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space"};
    const char *name = rest + 3;
    size_t length = strcspn(name, "}");
    for (size_t i = 0; i < NH_COUNT_OF(posix); i++) {
        if (name[length] != '}' || nh_slice_compare((nh_slice){name, length}, nh_slice_of(posix[i])) != 0)
            continue;
        nh_bytes_printf(&out->text, "%s[:%s", out->class_depth ? "" : "[", rest[1] == 'P' ? "^" : "");
        for (size_t letter = 0; letter < length; letter++)
            nh_bytes_printf(&out->text, "%c", name[letter] | 0x20);
        nh_bytes_put(&out->text, out->class_depth ? ":]" : ":]]");
        return length + 4;
    }
    return copy(out, rest, 3) + (strncmp(name, "Is", 2) == 0 ? 2 : 0);
}

static size_t translate_escape(translation *out, const char *rest) {
    if (rest[1] == 'Q') {
        const char *end = strstr(rest + 2, "\\E");
        return copy(out, rest, end ? (size_t)(end + 2 - rest) : strlen(rest));
    }
    if (rest[1] == 'u' && strspn(rest + 2, "0123456789abcdefABCDEF") >= 4) {
        nh_bytes_printf(&out->text, "\\x{%.4s}", rest + 2);
        return 6;
    }
    if ((rest[1] == 'p' || rest[1] == 'P') && rest[2] == '{')
        return translate_property(out, rest);
    return copy(out, rest, rest[1] ? 2 : 1);
}

/* Java nests classes to unite them. */
static size_t translate_in_class(translation *out, const char *rest) {
    if (strncmp(rest, "&&", 2) == 0 || strncmp(rest, "[^", 2) == 0)
        out->refusal = "a character class with \"&&\" or a negated class inside it is not supported";
    if (*rest == '[')
        return out->class_depth++, 1;
    if (*rest == ']')
        return --out->class_depth == 0 ? copy(out, rest, 1) : 1;
    if (strchr(":.=", *rest))
        nh_bytes_put(&out->text, "\\"); /* Or PCRE2 might see a POSIX class. */
    return copy(out, rest, 1);
}

/* In Java, U asks for Unicode classes, and u for Unicode case, which PCRE2 always has. */
static size_t translate_flags(translation *out, const char *rest) {
    size_t end = copy(out, rest, 2) + strspn(rest + 2, "imsxuU-");
    for (size_t i = 2; i < end; i++) {
        if (rest[i] == 'U' && !memchr(rest, '-', i))
            out->options |= PCRE2_UCP;
        if (rest[i] != 'U' && rest[i] != 'u')
            copy(out, rest + i, 1);
    }
    return end;
}

static size_t translate_next(translation *out, const char *rest) {
    if (*rest == '\\')
        return translate_escape(out, rest);
    if (out->class_depth > 0)
        return translate_in_class(out, rest);
    if (strncmp(rest, "(?", 2) == 0)
        return translate_flags(out, rest);
    if (*rest != '[')
        return copy(out, rest, 1);
    out->class_depth = 1;
    size_t opening = 1 + (rest[1] == '^');
    return copy(out, rest, opening + (rest[opening] == ']'));
}

static nh_status compile_translation(nh_regex *regex, const translation *source, nh_error *err) {
    NH_TRY(nh_bytes_check(&source->text, err));
    if (source->refusal)
        return fail_pattern(regex->pattern.data, source->refusal, err);
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)source->text.data, source->text.size, source->options, &code, &offset,
                                regex->compiling);
    if (!regex->code) {
        PCRE2_UCHAR reason[SHOWN_BYTES];
        pcre2_get_error_message(code, reason, sizeof reason);
        return fail_pattern(regex->pattern.data, (const char *)reason, err);
    }
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* If it cannot, matching interprets. */
    return NH_OK;
}

static nh_status compile(nh_regex *regex, nh_error *err) {
    nh_slice pattern = pattern_of(regex);
    translation source = {.options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C};
    for (size_t done = 0; done < pattern.size;)
        done += pattern.data[done] ? translate_next(&source, pattern.data + done) : copy(&source, "", 1);
    nh_status status = compile_translation(regex, &source, err);
    nh_bytes_free(&source.text);
    return status;
}

/* Classes of bytes. */

static const char SPECIAL[] = "\\^$.|?*+()[]{}";

/* The length of one ASCII character, or of an escape that treats all characters beyond ASCII alike; or zero. */
static size_t simple_item(const char *rest, const char *special) {
    if (*rest != '\\')
        return (uint8_t)*rest < 128 && !strchr(special, *rest);
    return rest[1] && (uint8_t)rest[1] < 128 && (!isalnum((uint8_t)rest[1]) || strchr("sSwWdDtnrf", rest[1])) ? 2 : 0;
}

/* The same for such an item or a class of them. */
static size_t simple_atom(const char *pattern) {
    if (*pattern != '[')
        return simple_item(pattern, SPECIAL);
    size_t length = 1 + (pattern[1] == '^');
    for (size_t item; (item = simple_item(pattern + length, "[]")) > 0;)
        length += item;
    return pattern[length] == ']' ? length + 1 : 0;
}

/* Asks the pattern itself which characters belong. */
static nh_status find_class(nh_regex *regex, nh_error *err) {
    nh_slice pattern = pattern_of(regex);
    size_t atom = simple_atom(pattern.data);
    bool runs = pattern.data[atom] == '+';
    if (atom == 0 || atom + runs != pattern.size)
        return NH_OK;
    nh_match match;
    char probe[NH_PADDING] = "\xc3\xa9";
    NH_TRY(nh_regex_find(regex, nh_slice_of(probe), 0, &match, err));
    regex->class = (nh_byte_class){.others = match.found};
    for (int ascii = 0; ascii < 128; ascii++) {
        probe[0] = (char)ascii;
        NH_TRY(nh_regex_find(regex, (nh_slice){probe, 1}, 0, &match, err));
        if (match.found)
            nh_byte_class_add(&regex->class, ascii);
    }
    regex->cut = runs ? NH_CUT_AT_RUNS : NH_CUT_AT_EACH;
    regex->is_class = runs || !regex->class.others; /* A wide character is one separator, not several. */
    return NH_OK;
}

bool nh_regex_as_class(const nh_regex *regex, nh_byte_class *class, nh_cut *cut) {
    *class = regex->class;
    *cut = regex->cut;
    return regex->is_class;
}

static nh_status adopt(nh_regex *regex, nh_slice pattern, nh_error *err) {
    pcre2_code_free(regex->code);
    regex->code = NULL;
    regex->is_class = false;
    regex->pattern.size = 0;
    nh_bytes_append(&regex->pattern, pattern.data, pattern.size);
    nh_bytes_append(&regex->pattern, "", 1);
    NH_TRY(nh_bytes_check(&regex->pattern, err));
    if (strcspn(regex->pattern.data, SPECIAL) < pattern.size)
        NH_TRY(compile(regex, err));
    return find_class(regex, err);
}

nh_status nh_regex_use(nh_regex *regex, nh_slice pattern, nh_error *err) {
    if (regex->pattern.size == pattern.size + 1 && nh_text_has(pattern_of(regex), 0, pattern))
        return NH_OK;
    nh_status status = adopt(regex, pattern, err);
    if (status != NH_OK)
        regex->pattern.size = 0;
    return status;
}

nh_status nh_regex_find(nh_regex *regex, nh_slice text, size_t offset, nh_match *out, nh_error *err) {
    if (!regex->code) {
        size_t start = nh_text_find(text, offset, pattern_of(regex));
        *out = (nh_match){start != NH_NO_MATCH, start, start + pattern_of(regex).size};
        return NH_OK;
    }
    int result = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, offset, PCRE2_NO_UTF_CHECK, regex->groups,
                             regex->matching);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        return nh_fail(err, "REGEX_TOO_COMPLEX",
                       "the regular expression \"%.*s\" backtracks too much on a string of %zu bytes", SHOWN_BYTES,
                       regex->pattern.data, text.size);
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(regex->groups);
    *out = result < 0 ? (nh_match){0} : (nh_match){true, bounds[0], bounds[1]};
    return NH_OK;
}
