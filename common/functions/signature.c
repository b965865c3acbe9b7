/* signature.c: reads a signature and applies it to the types of a call. A malformed one is a broken invariant. */
#include "functions/signature.h"
#include "functions/coerce.h"
#include "functions/kernel.h"
#include <stdio.h>

enum { MAX_PARAMETERS = 12 };

typedef struct {
    nh_slice name, type;
    bool same;
} parameter;

typedef struct {
    parameter parameters[MAX_PARAMETERS];
    size_t count, required;
    bool repeats; /* The last parameter does. */
    nh_slice result;
} signature;

static bool is_word(nh_slice word, const char *text) {
    return word.size > 0 && word.data[0] == text[0] && nh_slice_compare(word, nh_slice_of(text)) == 0;
}

static nh_slice next_word(const char **text) {
    const char *start = *text + strspn(*text, " ,");
    *text = start + strcspn(start, " ,?.");
    return (nh_slice){start, (size_t)(*text - start)};
}

static void read_signature(const char *text, signature *out) {
    out->count = out->required = 0;
    out->repeats = false;
    for (nh_slice name = next_word(&text); !is_word(name, "->"); name = next_word(&text)) {
        assert(name.size > 0 && out->count < MAX_PARAMETERS && !out->repeats);
        nh_slice type = next_word(&text);
        bool same = is_word(type, "same");
        out->parameters[out->count++] = (parameter){name, same ? next_word(&text) : type, same};
        size_t marks = strspn(text, "?.");
        out->required += !memchr(text, '?', marks);
        out->repeats = memchr(text, '.', marks) != NULL;
        text += marks;
    }
    out->result = next_word(&text);
}

static const parameter *parameter_of(const signature *rule, size_t arg) {
    return &rule->parameters[nh_min(arg, rule->count - 1)];
}

/* *out is NULL if the word is not one type. */
static nh_status spelt_type(nh_slice word, const nh_type **out, nh_error *err) {
    static const char *const names[] = {[NH_NULL] = "void",
                                        [NH_BOOLEAN] = "boolean",
                                        [NH_INT8] = "tinyint",
                                        [NH_INT16] = "smallint",
                                        [NH_INT32] = "int",
                                        [NH_INT64] = "bigint",
                                        [NH_FLOAT] = "float",
                                        [NH_DOUBLE] = "double",
                                        [NH_STRING] = "string",
                                        [NH_BINARY] = "binary",
                                        [NH_DATE] = "date",
                                        [NH_TIMESTAMP] = "timestamp",
                                        [NH_TIMESTAMP_NTZ] = "timestamp_ntz"};
    static const char list[] = "array<";
    *out = NULL;
    if (word.size > sizeof list && memcmp(word.data, list, sizeof list - 1) == 0) {
        NH_TRY(spelt_type((nh_slice){word.data + sizeof list - 1, word.size - sizeof list}, out, err));
        return *out ? nh_type_list(*out, out, err) : NH_OK;
    }
    for (size_t kind = 0; kind < NH_COUNT_OF(names) && !*out; kind++)
        if (names[kind] && is_word(word, names[kind]))
            *out = nh_type_of((nh_kind)kind);
    return NH_OK;
}

/* What an argument becomes under a word that stands for several types; *type is NULL if it is none of them. */
static nh_status apply_class(nh_slice word, const nh_type **type, nh_error *err) {
    const nh_type *given = *type;
    bool is_null = given->kind == NH_NULL, is_string = given->kind == NH_STRING;
    if (is_word(word, "signed") && nh_type_is_interval(given))
        return NH_OK;
    if (is_word(word, "numeric") || is_word(word, "signed")) {
        *type = is_null || is_string ? nh_type_of(NH_DOUBLE) : nh_type_is_numeric(given) ? given : NULL;
    } else if (is_word(word, "integral")) {
        *type = is_null || is_string        ? nh_type_of(is_null ? NH_INT32 : NH_INT64)
                : nh_type_is_integer(given) ? given
                                            : NULL;
    } else if (is_word(word, "array")) {
        *type = given->kind == NH_LIST ? given : NULL;
        return is_null ? nh_type_list(given, type, err) : NH_OK;
    } else if (is_word(word, "map")) {
        *type = given->kind == NH_MAP ? given : NULL;
        return is_null ? nh_type_map(given, given, type, err) : NH_OK;
    } else if (is_word(word, "struct")) {
        *type = given->kind == NH_STRUCT ? given : NULL;
    } else {
        assert(is_word(word, "any") || is_word(word, "function") || is_word(word, "orderable"));
    }
    return NH_OK;
}

static nh_status coerce_arg(nh_binding *binding, size_t arg, nh_slice word, nh_error *err) {
    const nh_type *given = binding->arg_types[arg], *wanted;
    if (is_word(word, "orderable"))
        return nh_require_orderable(binding, given, err);
    NH_TRY(spelt_type(word, &wanted, err));
    if (!wanted) {
        wanted = given;
        NH_TRY(apply_class(word, &wanted, err));
    } else if (!nh_casts_implicitly(given, wanted)) {
        wanted = NULL;
    }
    if (!wanted) {
        nh_label label;
        snprintf(label.text, sizeof label.text, "%.*s", (int)word.size, word.data);
        return nh_fail_arg_type(binding, arg, label.text, err);
    }
    binding->arg_types[arg] = wanted;
    return NH_OK;
}

static nh_status unify_same(nh_binding *binding, const signature *rule, nh_error *err) {
    const nh_type *common = nh_type_of(NH_NULL);
    for (size_t arg = 0; arg < binding->arg_count; arg++)
        if (parameter_of(rule, arg)->same)
            NH_TRY(nh_widen_to_arg(binding, arg, &common, err));
    for (size_t arg = 0; arg < binding->arg_count; arg++)
        if (parameter_of(rule, arg)->same)
            binding->arg_types[arg] = common;
    return NH_OK;
}

static nh_status check_count(const nh_binding *binding, const signature *rule, nh_error *err) {
    if (binding->arg_count >= rule->required && (rule->repeats || binding->arg_count <= rule->count))
        return NH_OK;
    char wanted[64];
    if (rule->repeats)
        snprintf(wanted, sizeof wanted, "%zu or more arguments", rule->required);
    else if (rule->required < rule->count)
        snprintf(wanted, sizeof wanted, "%zu to %zu arguments", rule->required, rule->count);
    else
        snprintf(wanted, sizeof wanted, "%zu argument%s", rule->count, rule->count == 1 ? "" : "s");
    return nh_fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "\"%s\" takes %s, not %zu: %s", binding->function->name,
                   wanted, binding->arg_count, binding->function->signature);
}

static nh_status set_result(nh_binding *binding, const signature *rule, nh_error *err) {
    const nh_type *result;
    NH_TRY(spelt_type(rule->result, &result, err));
    for (size_t arg = 0; !result && arg < nh_min(binding->arg_count, rule->count); arg++)
        if (nh_slice_compare(rule->parameters[arg].name, rule->result) == 0)
            result = binding->arg_types[arg];
    if (result)
        binding->result = result;
    return NH_OK;
}

nh_status nh_apply_signature(nh_binding *binding, nh_error *err) {
    signature rule;
    read_signature(binding->function->signature, &rule);
    NH_TRY(check_count(binding, &rule, err));
    NH_TRY(unify_same(binding, &rule, err));
    for (size_t arg = 0; arg < binding->arg_count; arg++)
        NH_TRY(coerce_arg(binding, arg, parameter_of(&rule, arg)->type, err));
    return set_result(binding, &rule, err);
}
