/* patterns.c: matching and splitting strings by patterns. */
#include "functions/characters.h"
#include "functions/find.h"
#include "functions/like.h"
#include "functions/regex.h"

/* LIKE. A literal pattern is compiled when it is bound, and any other for each row. */

static nh_status compile_like(nh_arena *arena, nh_string pattern, const nh_string *escape, bool any_case, nh_like *out,
                              nh_error *err) {
    if (any_case)
        NH_TRY(nh_change_case(arena, &pattern, false, &pattern, err));
    return nh_like_compile(arena, nh_string_slice(&pattern), escape ? nh_string_slice(escape) : nh_slice_of("\\"), out,
                           err);
}

static NH_ALWAYS_INLINE nh_status match_like(nh_call *call, size_t row, nh_vector *out, bool any_case, nh_error *err) {
    const nh_like *like = call->binding->data;
    const nh_string *text = nh_arg_string(call, 0, row);
    if (like && !any_case)
        return NH_PUT(bool, out, row, nh_like_matches(like, nh_string_slice(text)));
    nh_arena_mark mark = nh_arena_here(call->scratch);
    nh_like own;
    if (!like) {
        const nh_string *escape = call->binding->arg_count > 2 ? nh_arg_string(call, 2, row) : NULL;
        NH_TRY(compile_like(call->scratch, *nh_arg_string(call, 1, row), escape, any_case, &own, err));
        like = &own;
    }
    if (any_case) {
        nh_string *lower; /* In the arena, for its padding. */
        NH_TAKE(call->scratch, lower, 1, err);
        NH_TRY(nh_change_case(call->scratch, text, false, lower, err));
        text = lower;
    }
    bool matches = nh_like_matches(like, nh_string_slice(text));
    nh_arena_rewind(call->scratch, mark);
    return NH_PUT(bool, out, row, matches);
}
static inline nh_status like_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return match_like(call, row, out, false, err);
}
static inline nh_status ilike_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return match_like(call, row, out, true, err);
}
NH_ROW_KERNEL(like_kernel, like_row)
NH_ROW_KERNEL(ilike_kernel, ilike_row)

/* The commonest pattern, %word%, is one search. */
static bool is_infix(const nh_like *like) {
    return like->count == 3 && like->parts[1].literal && like->parts[0].text.size + like->parts[2].text.size == 0;
}
static inline nh_status infix_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    const nh_like *like = call->binding->data;
    return NH_PUT(bool, out, row, nh_padded_find(nh_arg_text(call, 0, row), 0, like->parts[1].text) != NH_NO_MATCH);
}
NH_ROW_KERNEL(infix_kernel, infix_row)

static nh_status bind_like(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_vector *pattern = nh_constant_arg(binding, 1);
    const nh_vector *escape = binding->arg_count > 2 ? nh_constant_arg(binding, 2) : NULL;
    if (!pattern || (binding->arg_count > 2 && !escape))
        return NH_OK;
    nh_like *like;
    NH_NEW(arena, like, 1, err);
    binding->data = like;
    binding->flags &= ~NH_MAY_FAIL;
    NH_TRY(compile_like(arena, *(const nh_string *)pattern->values, escape ? escape->values : NULL,
                        binding->kernel == ilike_kernel, like, err));
    if (binding->kernel == like_kernel && is_infix(like))
        binding->kernel = infix_kernel;
    return NH_OK;
}

/* Regular expressions. */

static inline nh_status rlike_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_match match;
    NH_TRY(nh_regex_use(call->state, nh_arg_text(call, 1, row), err));
    NH_TRY(nh_regex_find(call->state, nh_arg_text(call, 0, row), 0, &match, err));
    return NH_PUT(bool, out, row, match.found);
}
NH_ROW_KERNEL(rlike_kernel, rlike_row)

static nh_status add_piece(nh_call *call, nh_vector *pieces, nh_slice text, size_t start, size_t end, nh_error *err) {
    return nh_add_string(call, pieces, nh_string_view(text.data + start, end - start), err);
}

/* As in Java, an empty match at the start cuts nothing off. As in Spark, nor does the empty pattern at the end. */
static inline nh_status split_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), pattern = nh_arg_text(call, 1, row);
    int32_t limit = call->binding->arg_count > 2 ? NH_ARG(int32_t, call, 2, row) : 0;
    nh_vector *pieces = out->children;
    size_t first = pieces->count, done = 0;
    NH_TRY(nh_regex_use(call->state, pattern, err));
    for (nh_match match = {0}; limit <= 0 || pieces->count - first + 1 < (size_t)limit;) {
        NH_TRY(nh_regex_next(call->state, text, &match, err));
        if (!match.found || (pattern.size == 0 && match.start == text.size))
            break;
        if (match.end > 0)
            NH_TRY(add_piece(call, pieces, text, done, nh_max(match.start, done), err));
        done = match.end;
    }
    NH_TRY(add_piece(call, pieces, text, done, text.size, err));
    NH_TRY(nh_check_elements(pieces->count, err));
    return NH_PUT(nh_span, out, row, ((nh_span){first, pieces->count - first}));
}

static bool is_known(const nh_call *call, size_t arg) {
    return call->args[arg].encoding == NH_CONSTANT && !nh_arg_is_null(call, arg, 0);
}

static nh_status split_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    bool unlimited = call->binding->arg_count < 3 || (is_known(call, 2) && NH_ARG(int32_t, call, 2, 0) <= 0);
    nh_byte_class separators;
    nh_cut cut;
    /* A bad pattern is left to the rows, which may all be null. */
    if (unlimited && is_known(call, 1) && nh_regex_use(call->state, nh_arg_text(call, 1, 0), err) == NH_OK &&
        nh_regex_as_class(call->state, &separators, &cut))
        return nh_tokenize(call->scratch, call->args, &separators, cut, out, err);
    return nh_each_row(call, out, err, split_row);
}

static nh_status words_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_byte_class spaces = {0};
    for (const char *space = " \t\n\v\f\r"; *space; space++)
        nh_byte_class_add(&spaces, *space);
    return nh_tokenize(call->scratch, call->args, &spaces, NH_CUT_INTO_WORDS, out, err);
}

static const nh_function functions[] = {
    {"like", NULL, "str string, pattern string, escapeChar string? -> boolean",
     "Whether the whole string fits a pattern, in which % is any characters and _ is any one.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = like_kernel, .bind = bind_like},
    {"ilike", NULL, "str string, pattern string, escapeChar string? -> boolean", "As like, ignoring case.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = ilike_kernel, .bind = bind_like},
    {"rlike", "regexp regexp_like", "str string, regexp string -> boolean",
     "Whether a regular expression matches somewhere in the string.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = rlike_kernel, .bind = nh_bind_regex},
    {"split", NULL, "str string, 'pattern string, limit int? -> array<string>",
     "The pieces between matches of a regular expression; at most `limit` of them, if that is positive.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = split_kernel, .bind = nh_bind_regex},
    {"words", NULL, "str string -> array<string>", "The runs of characters between ASCII white space.",
     .flags = NH_KEEPS_NULLS, .kernel = words_kernel},
};
NH_FAMILY(nh_pattern_functions, "Patterns", functions);
