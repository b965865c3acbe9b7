/* pattern.c: reads a pattern by recursive descent and writes it again as it goes. Where the two engines backtrack to
 * different captures, or treat an empty repeat differently, it refuses. */
#include "functions/python/pattern.h"
#include "functions/characters.h"
#include "functions/python/pattern_set.h"
#include <ctype.h>

enum { MOST_DEPTH = 50, MOST_REPEATS = 65535, ENDLESS = MOST_REPEATS + 1, MOST_BYTES = 20000, SHOWN_BYTES = 100 };

typedef struct {
    nh_arena *arena;
    nh_slice rest;
    unsigned flags, depth;
    bool for_ascii, in_lookaround;
    bool is_closed[NH_RE_MOST_GROUPS + 1];
    nh_py_pattern *pattern;
    nh_bytes text;
    const char *refusal;
} translator;

/* How many characters a part matches; ENDLESS stands for any number that large. */
typedef struct {
    size_t fewest, most;
    bool is_assertion, is_capture;
} extent;
static const extent one_character = {.fewest = 1, .most = 1}, assertion = {.is_assertion = true};

static const char MALFORMED[] = "is malformed";

/* Nothing is left to read afterwards, so every loop ends. */
static extent refuse(translator *self, const char *reason) {
    self->refusal = self->refusal ? self->refusal : reason;
    self->rest.size = 0;
    return assertion;
}

static bool is_at(const translator *self, const char *characters) {
    return self->rest.size > 0 && nh_is_among(characters, self->rest.data[0]);
}

static bool accept(translator *self, const char *text) {
    bool found = self->rest.size >= strlen(text) && memcmp(self->rest.data, text, strlen(text)) == 0;
    self->rest = nh_text_from(self->rest, found ? strlen(text) : 0);
    return found;
}

static int32_t take(translator *self) {
    if (self->rest.size == 0) {
        refuse(self, MALFORMED);
        return 0;
    }
    int32_t character = nh_code_point(self->rest, 0);
    self->rest = nh_text_from(self->rest, nh_next_character(self->rest, 0));
    return character;
}

static void skip_layout(translator *self) {
    while (self->flags & NH_RE_VERBOSE && is_at(self, " \t\n\r\v\f#"))
        if (take(self) == '#')
            for (int32_t next; self->rest.size > 0 && (next = take(self)) != '\n';)
                if (next == '\\')
                    take(self);
}

static void note_tables(translator *self) { self->pattern->needs_tables |= !(self->flags & NH_RE_ASCII); }

static void note_not_greedy(translator *self) { self->pattern->greedy.is_whole = false; }

/* Characters and sets of them. */

static void add_greedy_step(translator *self, const bool *ascii, bool negated) {
    nh_greedy *greedy = &self->pattern->greedy;
    greedy->is_whole &= greedy->step_count < NH_GREEDY_MOST_STEPS && !greedy->must_end;
    if (!greedy->is_whole)
        return;
    nh_greedy_step *step = &greedy->steps[greedy->step_count++];
    *step = (nh_greedy_step){.fewest = 1, .most = 1};
    for (uint8_t byte = 0; byte < 0x80; byte++)
        if (ascii[byte] != negated)
            nh_byte_class_add(&step->set, byte);
}

static int32_t take_hexadecimal(translator *self, size_t digit_count) {
    uint32_t value = 0;
    for (; digit_count > 0 && is_at(self, "0123456789abcdefABCDEF"); digit_count--) {
        int32_t digit = take(self);
        value = value * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    if (digit_count == 0 && value <= INT32_MAX && utf8proc_codepoint_valid((int32_t)value))
        return (int32_t)value;
    refuse(self, "has a surrogate or a malformed escape");
    return 0;
}

enum { CATEGORY = -1 };

/* A character, escaped or not; or a category, which it adds to the set. */
static int32_t take_member(translator *self, nh_re_set *set) {
    static const char controls[] = "abtnvfr";
    int32_t character = take(self);
    if (character != '\\' || (character = take(self)) >= 0x80 || !isalnum(character))
        return character;
    if (strchr(controls, character))
        return '\a' + (int32_t)(strchr(controls, character) - controls);
    if (strchr("xuU", character))
        return take_hexadecimal(self, character == 'x' ? 2 : character == 'u' ? 4 : 8);
    if (!strchr("dDsSwW", character))
        refuse(self, "has an escape that is not translated");
    else
        nh_re_set_add_category(set, (char)character);
    if ((character | 0x20) != 's')
        note_tables(self);
    return CATEGORY;
}

static void add_range(translator *self, nh_re_set *set, int32_t first, int32_t last) {
    if (first == CATEGORY || last < first)
        refuse(self, MALFORMED);
    else if (!nh_re_set_add_range(set, first, last))
        refuse(self, "ignores the case of rare letters");
}

/* Python warns of these, as their meaning may change. */
static bool is_at_set_operator(const translator *self) {
    return is_at(self, "-&~|") && self->rest.size > 1 && self->rest.data[1] == self->rest.data[0];
}

static void read_class(translator *self, nh_re_set *set) {
    if (is_at(self, "["))
        refuse(self, "seems to nest sets");
    set->negated = accept(self, "^");
    do {
        if (is_at_set_operator(self))
            refuse(self, "seems to combine sets");
        int32_t first = take_member(self, set);
        bool is_range = is_at(self, "-") && self->rest.size > 1 && !nh_is_among("]-", self->rest.data[1]);
        if (is_range && accept(self, "-"))
            add_range(self, set, first, take_member(self, set));
        else if (first != CATEGORY)
            add_range(self, set, first, first);
    } while (!self->refusal && !accept(self, "]"));
}

static extent translate_set(translator *self) {
    nh_re_set set = {.flags = self->flags};
    int32_t character;
    if (accept(self, "["))
        read_class(self, &set);
    else if ((character = take_member(self, &set)) != CATEGORY)
        add_range(self, &set, character, character);
    add_greedy_step(self, set.ascii, set.negated);
    nh_re_set_write(&set, self->for_ascii, &self->text);
    return one_character;
}

/* Groups. */

static extent translate_branches(translator *self);

static extent translate_group(translator *self, const char *opening, unsigned flags) {
    if (++self->depth > MOST_DEPTH)
        return refuse(self, "is nested too deeply");
    unsigned outer_flags = self->flags;
    self->flags = flags;
    nh_bytes_put(&self->text, opening);
    extent inner = translate_branches(self);
    nh_bytes_put(&self->text, ")");
    self->flags = outer_flags;
    self->depth--;
    return accept(self, ")") ? inner : refuse(self, MALFORMED);
}

static nh_slice take_name(translator *self, const char *closing) {
    nh_slice name = {self->rest.data, 0};
    while (name.size < self->rest.size && (isalnum((uint8_t)name.data[name.size]) || name.data[name.size] == '_'))
        name.size++;
    self->rest = nh_text_from(self->rest, name.size);
    if (name.size == 0 || isdigit((uint8_t)name.data[0]) || !accept(self, closing))
        refuse(self, "has a group whose name is not plain");
    return name;
}

size_t nh_py_group_named(const nh_py_pattern *pattern, nh_slice name) {
    size_t group = pattern->group_count;
    while (group > 0 && !(pattern->names[group] && nh_slice_compare(nh_slice_of(pattern->names[group]), name) == 0))
        group--;
    return group;
}

static extent translate_capture(translator *self, bool is_named) {
    nh_slice name = is_named ? take_name(self, ">") : (nh_slice){"", 0};
    if (self->in_lookaround || self->pattern->group_count == NH_RE_MOST_GROUPS)
        return refuse(self, self->in_lookaround ? "captures while it looks ahead or behind" : "has too many groups");
    if (nh_py_group_named(self->pattern, name))
        return refuse(self, MALFORMED);
    size_t group = ++self->pattern->group_count;
    self->pattern->names[group] = is_named ? nh_arena_text(self->arena, name.data, name.size) : NULL;
    self->text.failed |= is_named && !self->pattern->names[group];
    self->pattern->group_steps[group][0] = self->pattern->greedy.step_count;
    extent inner = translate_group(self, "(", self->flags);
    self->pattern->group_steps[group][1] = self->pattern->greedy.step_count;
    self->is_closed[group] = inner.is_capture = true;
    return inner;
}

static extent translate_reference(translator *self, size_t group) {
    if (!self->is_closed[group] || self->in_lookaround || self->flags & NH_RE_ANY_CASE)
        return refuse(self, "refers back to a group in a way that is not translated");
    note_not_greedy(self);
    nh_bytes_printf(&self->text, "\\g{%zu}", group);
    return (extent){.most = ENDLESS};
}

static extent translate_lookaround(translator *self, const char *opening) {
    bool was_in_lookaround = self->in_lookaround;
    self->in_lookaround = true;
    note_not_greedy(self);
    extent inner = translate_group(self, opening, self->flags);
    self->in_lookaround = was_in_lookaround;
    return opening[2] == '<' && (inner.fewest != inner.most || inner.most == ENDLESS) ? refuse(self, MALFORMED)
                                                                                      : assertion;
}

static unsigned take_flags(translator *self, const char *allowed) {
    static const char letters[] = "imsxau";
    static const unsigned values[] = {NH_RE_ANY_CASE, NH_RE_LINES, NH_RE_DOT_ALL,
                                      NH_RE_VERBOSE,  NH_RE_ASCII, NH_RE_UNICODE};
    unsigned flags = 0;
    while (is_at(self, allowed))
        flags |= values[strchr(letters, take(self)) - letters];
    return flags;
}

static extent translate_extension(translator *self) {
    static const char *const lookarounds[] = {"(?=", "(?!", "(?<=", "(?<!"};
    for (size_t i = 0; i < NH_COUNT_OF(lookarounds); i++)
        if (accept(self, lookarounds[i] + 2))
            return translate_lookaround(self, lookarounds[i]);
    if (accept(self, "P<"))
        return translate_capture(self, true);
    if (accept(self, "P="))
        return translate_reference(self, nh_py_group_named(self->pattern, take_name(self, ")")));
    unsigned added = take_flags(self, "imsx");
    bool removes = accept(self, "-");
    unsigned removed = take_flags(self, "imsx");
    if (!accept(self, ":") || added & removed || (removes && !removed))
        return refuse(self, "has a kind of group that is not translated");
    return translate_group(self, "(?:", (self->flags | added) & ~removed);
}

/* Items, and their repeats. */

static extent put_assertion(translator *self, const char *text) {
    nh_bytes_put(&self->text, text);
    return assertion;
}

static extent put_start(translator *self, const char *text) {
    self->pattern->greedy.is_whole &= self->pattern->greedy.step_count == 0;
    return put_assertion(self, text);
}

static extent put_end(translator *self, const char *text) {
    self->pattern->greedy.must_end = true;
    return put_assertion(self, text);
}

#define WORD "[_\\p{Xan}]"

static extent translate_item(translator *self) {
    bool by_lines = self->flags & NH_RE_LINES;
    if (accept(self, "("))
        return accept(self, "?") ? translate_extension(self) : translate_capture(self, false);
    if (accept(self, "\\A"))
        return put_start(self, "\\A");
    if (accept(self, "\\Z"))
        return put_end(self, "\\z");
    if (accept(self, "^"))
        return put_start(self, by_lines ? "(?<![^\\n])" : "\\A");
    if (accept(self, "$"))
        return put_end(self, by_lines ? "(?![^\\n])" : "\\Z");
    if (accept(self, "\\b")) {
        note_tables(self);
        note_not_greedy(self);
        bool is_plain = self->for_ascii || self->flags & NH_RE_ASCII;
        return put_assertion(self, is_plain ? "\\b" : "(?(?<=" WORD ")(?!" WORD ")|(?=" WORD "))");
    }
    if (accept(self, ".")) {
        nh_bytes_put(&self->text, self->flags & NH_RE_DOT_ALL ? "(?s)." : "[^\\n]");
        add_greedy_step(self, (bool[0x80]){['\n'] = !(self->flags & NH_RE_DOT_ALL)}, true);
        return one_character;
    }
    const char *next = self->rest.data;
    if (self->rest.size > 1 && next[0] == '\\' && isdigit((uint8_t)next[1]) &&
        (self->rest.size == 2 || !isdigit((uint8_t)next[2]))) {
        self->rest = nh_text_from(self->rest, 2);
        return translate_reference(self, next[1] - '0');
    }
    return translate_set(self);
}

static size_t take_count(translator *self, size_t otherwise) {
    size_t count = is_at(self, "0123456789") ? 0 : otherwise;
    while (is_at(self, "0123456789"))
        if ((count = count * 10 + (size_t)(take(self) - '0')) > MOST_REPEATS)
            refuse(self, "repeats too often");
    return count;
}

/* A brace that starts no count is an ordinary character. */
static bool accept_repeat(translator *self, extent *times) {
    skip_layout(self);
    if (is_at(self, "*+?")) {
        int32_t sign = take(self);
        *times = (extent){.fewest = sign == '+', .most = sign == '?' ? 1 : ENDLESS};
        return true;
    }
    nh_slice before = self->rest;
    if (accept(self, "{") && !is_at(self, "}")) {
        times->fewest = take_count(self, 0);
        times->most = accept(self, ",") ? take_count(self, ENDLESS) : times->fewest;
        if (accept(self, "}"))
            return true;
    }
    self->rest = self->refusal ? self->rest : before;
    return false;
}

static void repeat_greedy_step(nh_greedy *greedy, extent times) {
    if (!greedy->is_whole)
        return;
    nh_greedy_step *step = &greedy->steps[greedy->step_count - 1];
    step->fewest = times.fewest;
    step->most = times.most == ENDLESS ? SIZE_MAX : times.most;
}

static extent translate_repeated(translator *self) {
    size_t groups_before = self->pattern->group_count;
    extent times;
    if (accept_repeat(self, &times))
        return refuse(self, "repeats nothing, or repeats possessively");
    bool is_group = is_at(self, "(");
    extent item = translate_item(self);
    if (!accept_repeat(self, &times))
        return item;
    if (item.is_assertion || item.most == 0 || times.most == 0 || times.fewest > times.most ||
        (times.most > 1 && item.fewest == 0))
        return refuse(self, "repeats what may be empty");
    if (times.most > 1 && self->pattern->group_count > groups_before + item.is_capture)
        return refuse(self, "captures inside a repeat");
    nh_bytes_printf(&self->text, times.most == ENDLESS ? "{%zu,}" : "{%zu,%zu}", times.fewest, times.most);
    bool is_lazy = accept(self, "?");
    nh_bytes_put(&self->text, is_lazy ? "?" : "");
    if (is_group || is_lazy)
        note_not_greedy(self);
    repeat_greedy_step(&self->pattern->greedy, times);
    return (extent){.fewest = nh_min(item.fewest * times.fewest, ENDLESS),
                    .most = nh_min(item.most * times.most, ENDLESS)};
}

static extent translate_branches(translator *self) {
    extent all = {.fewest = ENDLESS};
    for (;; nh_bytes_put(&self->text, "|")) {
        extent branch = {0};
        for (skip_layout(self); self->rest.size > 0 && !is_at(self, "|)"); skip_layout(self)) {
            extent item = translate_repeated(self);
            branch.fewest += item.fewest;
            branch.most += item.most;
        }
        all.fewest = nh_min(all.fewest, branch.fewest);
        all.most = nh_min(nh_max(all.most, branch.most), ENDLESS);
        if (!accept(self, "|"))
            return all;
        note_not_greedy(self);
    }
}

static void take_global_flags(translator *self) {
    for (nh_slice before = self->rest; accept(self, "(?"); before = self->rest) {
        unsigned flags = take_flags(self, "imsxau");
        if (!flags || !accept(self, ")")) {
            self->rest = before;
            break;
        }
        self->flags |= flags;
    }
    if (self->flags & NH_RE_ASCII && self->flags & NH_RE_UNICODE)
        refuse(self, MALFORMED);
}

static nh_status translate(translator self, const char **out, nh_error *err) {
    enum { KNOWN_FLAGS = NH_RE_ANY_CASE | NH_RE_LINES | NH_RE_DOT_ALL | NH_RE_UNICODE | NH_RE_VERBOSE | NH_RE_ASCII };
    nh_slice source = self.rest;
    self.pattern->group_count = 0;
    self.pattern->greedy = (nh_greedy){.is_whole = true};
    if (self.flags & ~KNOWN_FLAGS || source.size > MOST_BYTES)
        refuse(&self, source.size > MOST_BYTES ? "is too long" : "has a flag that is not translated");
    take_global_flags(&self);
    translate_branches(&self);
    self.pattern->group_steps[0][1] = self.pattern->greedy.step_count;
    if (self.rest.size > 0)
        refuse(&self, MALFORMED);
    NH_TRY(nh_bytes_finish(&self.text, self.arena, out, err));
    if (!self.refusal)
        return NH_OK;
    return nh_fail(err, "PYTHON_NOT_COMPILED", "the pattern \"%.*s\" %s",
                   (int)nh_skip_characters(source, 0, SHOWN_BYTES), source.data, self.refusal);
}

nh_status nh_py_translate_pattern(nh_arena *arena, nh_slice source, int64_t flags, nh_py_pattern *out, nh_error *err) {
    *out = (nh_py_pattern){0};
    translator self = {.arena = arena, .rest = source, .flags = flags == (unsigned)flags ? flags : ~0U, .pattern = out};
    NH_TRY(translate(self, &out->for_unicode, err));
    self.for_ascii = true;
    return translate(self, &out->for_ascii, err);
}
