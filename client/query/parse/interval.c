/* interval.c: interval types and literals, and the units of timestampadd and its kin. */
#include "data/interval_text.h"
#include "query/parse/grammar.h"
#include <stdio.h>

static bool is_field(const nh_token *token, bool may_be_plural, nh_time_field *out) {
    static const char *const plurals[] = {"years", "months", "days", "hours", "minutes", "seconds"};
    for (*out = NH_YEAR; *out < NH_TIME_FIELD_COUNT; ++*out)
        if (nh_token_is(token, nh_time_field_name(*out)) || (may_be_plural && nh_token_is(token, plurals[*out])))
            return true;
    return false;
}

static bool is_unit(const nh_token *token) {
    nh_time_field field;
    return is_field(token, true, &field) ||
           nh_token_is_one_of(token,
                              "week weeks millisecond milliseconds microsecond microseconds nanosecond nanoseconds");
}

nh_status nh_parse_interval_type(nh_parser *p, NH_UNUSED nh_place place, const nh_type **out) {
    nh_time_field first, last;
    *out = nh_type_of(NH_INTERVAL);
    if (!is_field(p->token, false, &first))
        return NH_OK;
    p->token++;
    *out = nh_type_interval(first, first);
    if (!nh_accept(p, "to"))
        return NH_OK;
    *out = is_field(p->token, false, &last) && last > first ? nh_type_interval(first, last) : NULL;
    if (!*out)
        return nh_fail_syntax(p, "a smaller field of the same kind, as in YEAR TO MONTH or DAY TO SECOND");
    p->token++;
    return NH_OK;
}

static const nh_token *after_sign(const nh_token *token) { return token + nh_token_is_one_of(token, "+ -"); }

static bool at_count(const nh_token *token) {
    token = after_sign(token);
    return (token->kind == NH_TOKEN_NUMBER || token->kind == NH_TOKEN_STRING) && is_unit(token + 1);
}

bool nh_at_interval(const nh_parser *p) {
    return nh_at(p, "interval") && (p->token[1].kind == NH_TOKEN_STRING || at_count(p->token + 1));
}

static nh_status make_literal(nh_parser *p, const nh_type *type, nh_int128 value, nh_term *draft) {
    int32_t months = (int32_t)value;
    int64_t micros = (int64_t)value;
    if (value != (type->kind == NH_YEAR_MONTH ? months : micros))
        return nh_fail_at(p->err, draft->place, "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION",
                          "this interval is too long");
    return nh_vector_scalar(&p->scratch, type, type->kind == NH_YEAR_MONTH ? (void *)&months : &micros, &draft->literal,
                            p->err);
}

/* The type spans the units that the text names. */
static nh_status make_from_units(nh_parser *p, nh_slice text, const char *condition, nh_term *draft) {
    nh_interval value;
    unsigned fields;
    if (nh_parse_interval_units(text, &value, &fields, p->err) != NH_OK) {
        if (condition)
            snprintf(p->err->condition, sizeof p->err->condition, "%s", condition);
        return nh_located(NH_FAILED, draft->place, p->err);
    }
    const nh_type *type = nh_type_interval(__builtin_ctz(fields), 31 - __builtin_clz(fields));
    if (!type)
        return nh_fail_at(p->err, draft->place, "INVALID_TYPED_LITERAL",
                          "a literal cannot mix years or months with smaller units; make_interval can");
    return make_literal(p, type, (nh_int128)value.days * NH_MICROS_PER_DAY + value.micros + value.months, draft);
}

/* Appends the count, with one sign in place of that before a string and that in it. */
static void append_count(nh_parser *p, nh_bytes *text) {
    bool negative = nh_at(p, "-");
    p->token += after_sign(p->token) - p->token;
    size_t start = text->size;
    nh_bytes_put(text, negative ? "-" : " ");
    if (p->token->kind == NH_TOKEN_STRING)
        nh_token_decode(p->token, text);
    else
        nh_bytes_append(text, p->token->text.data, p->token->text.size);
    if (negative && text->size > start + 1 && (text->data[start + 1] == '-' || text->data[start + 1] == '+')) {
        text->data[start + 1] = text->data[start + 1] == '-' ? '+' : '-';
        text->data[start] = ' ';
    }
    p->token++;
}

static nh_status finish_text(nh_parser *p, nh_bytes *text, nh_slice *out) {
    out->size = text->size;
    return nh_bytes_finish(text, &p->scratch, &out->data, p->err);
}

/* '1 2:03' DAY TO MINUTE */
static nh_status parse_fields(nh_parser *p, nh_term *draft) {
    nh_bytes count = {0};
    nh_slice text;
    nh_time_field first, last;
    append_count(p, &count);
    NH_TRY(finish_text(p, &count, &text));
    bool are_fields = is_field(p->token, false, &first) && is_field(p->token + 2, false, &last) && first < last;
    const nh_type *type = are_fields ? nh_type_interval(first, last) : NULL;
    if (!type)
        return nh_fail_at(p->err, nh_here(p), "INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION",
                          "fields go from YEAR TO MONTH, or from DAY, HOUR or MINUTE to a smaller one");
    p->token += 3;
    int64_t value;
    NH_TRY(nh_located(nh_parse_interval_fields(text, type, &value, p->err), draft->place, p->err));
    return make_literal(p, type, value, draft);
}

/* 1 day '2' hours */
static nh_status parse_units(nh_parser *p, nh_term *draft) {
    nh_bytes units = {0};
    nh_slice text;
    for (; at_count(p->token); p->token++) {
        append_count(p, &units);
        nh_bytes_printf(&units, " %.*s ", (int)p->token->text.size, p->token->text.data);
    }
    NH_TRY(finish_text(p, &units, &text));
    return make_from_units(p, text, NULL, draft);
}

nh_status nh_parse_interval(nh_parser *p, const nh_term **out) {
    nh_term draft = {.kind = NH_TERM_LITERAL, .place = nh_here(p)};
    nh_slice text;
    if (at_count(++p->token)) {
        NH_TRY(nh_token_is(after_sign(p->token) + 2, "to") ? parse_fields(p, &draft) : parse_units(p, &draft));
    } else {
        NH_TRY(nh_parse_string(p, &text));
        NH_TRY(make_from_units(p, text, "INVALID_TYPED_LITERAL", &draft));
    }
    return nh_term_make(p->arena, &draft, out, p->err);
}

nh_status nh_take_time_unit(nh_parser *p, const nh_token *name, const char **function, nh_term_list *args) {
    bool adds = nh_token_is_one_of(name, "timestampadd dateadd date_add");
    if (args->count != 3 || (!adds && !nh_token_is_one_of(name, "timestampdiff datediff date_diff timediff")))
        return NH_OK;
    const nh_term *unit = args->items[0];
    *function = adds ? "timestampadd" : "timestampdiff";
    if (unit->kind != NH_TERM_COLUMN || unit->names.count != 1)
        return NH_OK;
    return nh_make_string(p, unit->place, nh_slice_of(unit->names.items[0]), &args->items[0]);
}
