/* pattern_kernels.c: the functions of Python's re. Each takes the subject, and then the pattern and flags as literals.
 *
 * A match is a struct: "*match" is the subject, and a bigint follows for each group from zero, under its name or else
 * its number. That holds the group's start and end in bytes, or is negative if the group took no part. */
#include "functions/python/pattern.h"
#include "functions/python/str.h"
#include "functions/regex.h"
#include <ctype.h>

/* A template is text and groups in turn. */
typedef struct {
    nh_slice text;
    size_t group; /* NH_NO_MATCH for none. */
} template_part;

typedef struct {
    nh_slice source;
    nh_py_pattern pattern;
    const char *opening, *closing; /* What anchors it. */
    template_part *parts;
    size_t part_count;
} program;

/* Each is compiled when a subject first needs it. */
typedef struct {
    nh_arena *arena;
    nh_regex *by_ascii[2];
} matchers;

static nh_status prepare(nh_call *call, nh_arena *arena, nh_error *err) {
    matchers *state;
    NH_NEW(arena, state, 1, err);
    state->arena = arena;
    call->state = state;
    return NH_OK;
}

static nh_status compile(const program *self, nh_arena *arena, bool for_ascii, nh_regex **out, nh_error *err) {
    const char *text = nh_arena_printf(arena, "%s(*LF)%s(?:%s)%s", for_ascii ? "" : "(*UTF)", self->opening,
                                       for_ascii ? self->pattern.for_ascii : self->pattern.for_unicode, self->closing);
    nh_regex *regex;
    NH_TRY(nh_check_allocated(text, err));
    NH_TRY(nh_regex_from_pcre(arena, self->source, text, &regex, err));
    *out = regex;
    return NH_OK;
}

/* The matches in one subject. */
typedef struct {
    nh_regex *regex;
    nh_slice text;
    nh_match match;
} scan;

static NH_ALWAYS_INLINE nh_status advance(scan *self, nh_error *err) {
    return nh_regex_next_as_perl(self->regex, self->text, &self->match, err);
}

/* Goes to the first match. */
static NH_ALWAYS_INLINE nh_status start_scan(nh_call *call, size_t row, scan *out, nh_error *err) {
    const program *self = call->binding->data;
    matchers *state = call->state;
    nh_slice text = nh_arg_text(call, 0, row);
    bool is_ascii = nh_text_is_ascii(text);
    if (!is_ascii && self->pattern.needs_tables)
        NH_TRY(nh_py_require_settled(call, text, err));
    if (NH_UNLIKELY(!state->by_ascii[is_ascii]))
        NH_TRY(compile(self, state->arena, is_ascii, &state->by_ascii[is_ascii], err));
    *out = (scan){.regex = state->by_ascii[is_ascii], .text = text};
    return advance(out, err);
}

static NH_ALWAYS_INLINE size_t count_groups(const nh_call *call) {
    return ((const program *)call->binding->data)->pattern.group_count;
}

static NH_ALWAYS_INLINE nh_status add_group(nh_call *call, const scan *found, size_t group, nh_vector *to,
                                            nh_error *err) {
    nh_slice text = nh_regex_group(found->regex, found->text, found->match, group);
    return nh_py_add_part(call, to, text, 0, text.size, err);
}

/* Matches. */

static NH_ALWAYS_INLINE uint64_t pack_bounds(const size_t *bounds, size_t group) {
    return bounds[2 * group] << 32 | bounds[2 * group + 1];
}

static NH_ALWAYS_INLINE nh_status match_by_pcre(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    scan found = {0};
    if (!nh_arg_is_null(call, 0, row))
        NH_TRY(start_scan(call, row, &found, err));
    const size_t *bounds = found.match.found ? nh_regex_bounds(found.regex) : NULL;
    for (size_t group = 0, last = count_groups(call); group <= last; group++)
        ((uint64_t *)out->children[group + 1].values)[row] = bounds ? pack_bounds(bounds, group) : UINT64_MAX;
    return bounds ? NH_OK : nh_put_null(call, out, row, err);
}

static NH_ALWAYS_INLINE bool match_greedily(nh_greedy_matcher *matcher, const nh_py_pattern *pattern, nh_slice text,
                                            size_t row, nh_vector *out) {
    size_t offsets[NH_GREEDY_MOST_STEPS + 1];
    if (!matcher(&pattern->greedy, text, offsets))
        return false;
    for (size_t group = 0, last = pattern->group_count; group <= last; group++) {
        const uint8_t *steps = pattern->group_steps[group];
        ((uint64_t *)out->children[group + 1].values)[row] =
            pack_bounds((size_t[]){offsets[steps[0]], offsets[steps[1]]}, 0);
    }
    return true;
}

/* The greedy try is made for as long as it settles most of the batch's rows. */
static nh_status match_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    enum { FREE_FAILURES = 16 };
    const nh_py_pattern *pattern = &((const program *)call->binding->data)->pattern;
    nh_greedy_matcher *matcher = nh_greedy_matcher_for_cpu();
    size_t credit = pattern->greedy.is_whole ? FREE_FAILURES : 0;
    for (size_t row = 0; row < call->count; row++) {
        ((nh_string *)out->children->values)[row] = *nh_arg_string(call, 0, row);
        bool tries = credit > 0 && !nh_arg_is_null(call, 0, row);
        if (tries && match_greedily(matcher, pattern, nh_arg_text(call, 0, row), row, out)) {
            credit++;
        } else {
            credit -= tries;
            NH_TRY(match_by_pcre(call, row, out, err));
        }
    }
    return NH_OK;
}

typedef enum { GROUP_TEXT, GROUP_START, GROUP_END } group_use;

/* Of a subject and a group's field. */
static NH_ALWAYS_INLINE nh_status use_group(group_use use, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    uint64_t bounds = NH_ARG(uint64_t, call, 1, row);
    size_t start = bounds >> 32, end = (uint32_t)bounds;
    if (start > end || end > text.size)
        return use == GROUP_TEXT ? nh_put_null(call, out, row, err) : NH_PUT(int64_t, out, row, -1);
    if (use == GROUP_TEXT)
        return nh_put_part(out, row, text, start, end);
    return NH_PUT(int64_t, out, row, nh_count_characters((nh_slice){text.data, use == GROUP_START ? start : end}));
}
NH_PY_ROW_KERNEL(group_kernel, use_group, GROUP_TEXT)
NH_PY_ROW_KERNEL(start_kernel, use_group, GROUP_START)
NH_PY_ROW_KERNEL(end_kernel, use_group, GROUP_END)

/* All the matches. */

static nh_status add_bounds(nh_call *call, nh_vector *field, uint64_t bounds, nh_error *err) {
    uint64_t *values = field->values;
    NH_PUSH(call->scratch, values, field->count, bounds, err);
    field->values = values;
    return NH_OK;
}

static inline nh_status add_matches(nh_call *call, size_t row, nh_vector *matches, nh_error *err) {
    scan found;
    NH_TRY(start_scan(call, row, &found, err));
    for (; found.match.found; matches->count++) {
        NH_TRY(nh_add_string(call, matches->children, *nh_arg_string(call, 0, row), err));
        for (size_t group = 0; group <= count_groups(call); group++)
            NH_TRY(
                add_bounds(call, &matches->children[group + 1], pack_bounds(nh_regex_bounds(found.regex), group), err));
        NH_TRY(advance(&found, err));
    }
    return NH_OK;
}
NH_PY_LIST_KERNEL(finditer_kernel, add_matches)

static inline nh_status add_findings(nh_call *call, size_t row, nh_vector *findings, nh_error *err) {
    size_t group_count = count_groups(call);
    scan found;
    NH_TRY(start_scan(call, row, &found, err));
    while (found.match.found) {
        if (group_count <= 1)
            NH_TRY(add_group(call, &found, group_count, findings, err));
        for (size_t group = 1; group_count > 1 && group <= group_count; group++)
            NH_TRY(add_group(call, &found, group, &findings->children[group - 1], err));
        findings->count += group_count > 1;
        NH_TRY(advance(&found, err));
    }
    return NH_OK;
}
NH_PY_LIST_KERNEL(findall_kernel, add_findings)

/* Zero means no limit, and a negative limit none at all. */
static NH_ALWAYS_INLINE bool is_below_limit(const nh_call *call, size_t row, int64_t count) {
    int64_t limit = NH_ARG(int64_t, call, 3, row);
    return limit == 0 || count < limit;
}

/* The groups of each separator are pieces too. One that took no part is left to CPython. */
static inline nh_status add_pieces(nh_call *call, size_t row, nh_vector *pieces, nh_error *err) {
    size_t done = 0;
    scan found;
    NH_TRY(start_scan(call, row, &found, err));
    for (int64_t count = 0; found.match.found && is_below_limit(call, row, count); count++) {
        NH_TRY(nh_py_add_part(call, pieces, found.text, done, found.match.start, err));
        for (size_t group = 1; group <= count_groups(call); group++) {
            if (nh_regex_bounds(found.regex)[2 * group] == NH_NO_MATCH)
                return nh_py_leave(call, err);
            NH_TRY(add_group(call, &found, group, pieces, err));
        }
        done = found.match.end;
        NH_TRY(advance(&found, err));
    }
    return nh_py_add_part(call, pieces, found.text, done, found.text.size, err);
}
NH_PY_LIST_KERNEL(split_kernel, add_pieces)

static inline nh_status draft_substituted(nh_call *call, size_t row, nh_draft *draft, nh_error *err) {
    const program *self = call->binding->data;
    size_t done = 0;
    scan found;
    NH_TRY(start_scan(call, row, &found, err));
    for (int64_t count = 0; found.match.found && !draft->refused && is_below_limit(call, row, count); count++) {
        nh_draft_add(draft, (nh_slice){found.text.data + done, found.match.start - done});
        for (const template_part *part = self->parts; part < self->parts + self->part_count; part++)
            nh_draft_add(draft, part->group == NH_NO_MATCH
                                    ? part->text
                                    : nh_regex_group(found.regex, found.text, found.match, part->group));
        done = found.match.end;
        NH_TRY(advance(&found, err));
    }
    nh_draft_add(draft, nh_text_from(found.text, done));
    return NH_OK;
}
NH_DRAFT_KERNEL(sub_kernel, draft_substituted)

/* Binding. */

static nh_status bind_pattern(nh_arena *arena, nh_binding *binding, program **out, nh_error *err) {
    const nh_vector *source = nh_constant_arg(binding, 1);
    int64_t flags;
    if (!source || !nh_constant_int(binding, 2, &flags))
        return nh_fail(err, "PYTHON_NOT_COMPILED", "the pattern or its flags are not constant");
    NH_NEW(arena, *out, 1, err);
    (*out)->opening = (*out)->closing = "";
    binding->data = *out;
    binding->prepare = prepare;
    nh_slice text = nh_string_slice(source->values);
    (*out)->source = (nh_slice){nh_arena_text(arena, text.data, text.size), text.size};
    NH_TRY(nh_check_allocated((*out)->source.data, err));
    return nh_py_translate_pattern(arena, text, flags, &(*out)->pattern, err);
}

static nh_status name_field(nh_arena *arena, const char *name, size_t number, nh_kind kind, nh_field *out,
                            nh_error *err) {
    *out = (nh_field){name ? name : nh_arena_printf(arena, "%zu", number), nh_type_of(kind)};
    return nh_check_allocated(out->name, err);
}

static nh_status bind_anchored(nh_arena *arena, nh_binding *binding, const char *opening, const char *closing,
                               nh_error *err) {
    program *self;
    NH_TRY(bind_pattern(arena, binding, &self, err));
    self->opening = opening;
    self->closing = closing;
    self->pattern.greedy.must_end |= *closing != '\0';
    nh_field fields[NH_RE_MOST_GROUPS + 2] = {{"*match", nh_type_of(NH_STRING)}};
    for (size_t group = 0; group <= self->pattern.group_count; group++)
        NH_TRY(name_field(arena, self->pattern.names[group], group, NH_INT64, &fields[group + 1], err));
    return nh_type_struct(fields, self->pattern.group_count + 2, &binding->result, err);
}
NH_BIND_RULE(bind_search, bind_anchored(arena, binding, "", "", err))
NH_BIND_RULE(bind_match, bind_anchored(arena, binding, "\\A", "", err))
NH_BIND_RULE(bind_fullmatch, bind_anchored(arena, binding, "\\A", "\\z", err))

static nh_status bind_finditer(nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(bind_search(arena, binding, err));
    return nh_type_list(binding->result, &binding->result, err);
}

static nh_status bind_findall(nh_arena *arena, nh_binding *binding, nh_error *err) {
    program *self;
    NH_TRY(bind_pattern(arena, binding, &self, err));
    const nh_type *finding = nh_type_of(NH_STRING);
    nh_field fields[NH_RE_MOST_GROUPS];
    for (size_t i = 0; i < self->pattern.group_count; i++)
        NH_TRY(name_field(arena, NULL, i, NH_STRING, &fields[i], err));
    if (self->pattern.group_count > 1)
        NH_TRY(nh_type_struct(fields, self->pattern.group_count, &finding, err));
    return nh_type_list(finding, &binding->result, err);
}
NH_BIND_RULE(bind_split, bind_pattern(arena, binding, &(program *){NULL}, err))

/* A group's number of up to two digits, or its name; NH_NO_MATCH if there is no such group. */
static size_t find_group(const nh_py_pattern *pattern, nh_slice name) {
    size_t digit_count = nh_skip_over(name, 0, "0123456789"), group = 0;
    if (digit_count == 0)
        return (group = nh_py_group_named(pattern, name)) ? group : NH_NO_MATCH;
    for (size_t i = 0; i < digit_count; i++)
        group = group * 10 + (size_t)(name.data[i] - '0');
    return digit_count == name.size && digit_count <= 2 && group <= pattern->group_count ? group : NH_NO_MATCH;
}

/* Reads the part that starts with a backslash, and gives its size, or zero if it is malformed or octal. */
static size_t read_escape(const nh_py_pattern *pattern, nh_slice rest, template_part *out) {
    static const char letters[] = "abtnvfr\\", meanings[] = "\a\b\t\n\v\f\r\\";
    char next = (char)(rest.size > 1 ? rest.data[1] : '0');
    size_t end = next == 'g' ? nh_text_find(rest, 0, nh_slice_of(">")) : nh_skip_over(rest, 1, "0123456789");
    *out = (template_part){{rest.data, 1}, NH_NO_MATCH};
    if (nh_is_among(letters, next)) {
        out->text.data = meanings + (strchr(letters, next) - letters);
        return 2;
    }
    if (next == 'g' && end != NH_NO_MATCH && rest.data[2] == '<')
        out->group = find_group(pattern, (nh_slice){rest.data + 3, end++ - 3});
    else if (next >= '1' && next <= '9')
        out->group = find_group(pattern, (nh_slice){rest.data + 1, end - 1});
    return out->group != NH_NO_MATCH ? end : !isalnum((uint8_t)next);
}

static nh_status bind_sub(nh_arena *arena, nh_binding *binding, nh_error *err) {
    program *self;
    NH_TRY(bind_pattern(arena, binding, &self, err));
    const nh_vector *template = nh_constant_arg(binding, 4);
    if (!template)
        return nh_fail(err, "PYTHON_NOT_COMPILED", "the replacement of sub is not constant");
    for (nh_slice rest = nh_string_slice(template->values); rest.size > 0;) {
        template_part part = {{rest.data, nh_min(nh_text_find(rest, 0, nh_slice_of("\\")), rest.size)}, NH_NO_MATCH};
        size_t size = part.text.size > 0 ? part.text.size : read_escape(&self->pattern, rest, &part);
        if (size == 0)
            return nh_fail(err, "PYTHON_NOT_COMPILED", "the replacement of sub has an escape that is not translated");
        NH_PUSH(arena, self->parts, self->part_count, part, err);
        rest = nh_text_from(rest, size);
    }
    return NH_OK;
}

#define PATTERN "string string, pattern string, flags bigint"
#define MATCHES(name)                                                                                                  \
    {                                                                                                                  \
        "py_re_" #name, .signature = PATTERN " -> match", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,                       \
                        .kernel = match_kernel, .bind = bind_##name                                                    \
    }
#define SCANS(name, rest)                                                                                              \
    { "py_re_" #name, .signature = PATTERN rest, .flags = NH_PY_PARTIAL, .kernel = name##_kernel, .bind = bind_##name }

static const nh_function functions[] = {
    MATCHES(search),
    MATCHES(match),
    MATCHES(fullmatch),
    SCANS(finditer, " -> list"),
    SCANS(findall, " -> list"),
    SCANS(split, ", maxsplit bigint -> array<string>"),
    SCANS(sub, ", count bigint, repl string -> string"),
    {"py_group", .signature = "string string, bounds bigint -> string", .flags = NH_KEEPS_NULLS,
     .kernel = group_kernel},
    {"py_start", .signature = "string string, bounds bigint -> bigint", .flags = NH_PY_TOTAL, .kernel = start_kernel},
    {"py_end", .signature = "string string, bounds bigint -> bigint", .flags = NH_PY_TOTAL, .kernel = end_kernel},
};
NH_FAMILY(nh_py_pattern_functions, "Python's patterns", functions);
