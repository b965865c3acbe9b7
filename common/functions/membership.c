/* membership.c: `in`. A short list is compared item by item, a whole batch at a time; a long one of literals is put in
 * a hash table when it is bound. */
#include "functions/membership.h"
#include "data/compare.h"
#include "functions/relation.h"

enum { MOST_ITEMS_TO_SCAN = 8 };

typedef struct {
    uint64_t hash;
    const nh_vector *item; /* NULL in an empty entry. */
} set_entry;

typedef struct {
    set_entry *entries;
    const nh_vector *items; /* In the order of the list. */
    size_t mask;
    bool has_null;
} literal_set;

/* The entry that holds the row's value, or the empty one where it belongs. */
static NH_ALWAYS_INLINE set_entry *find_entry(const literal_set *set, uint64_t hash, const nh_vector *values,
                                              size_t row) {
    for (size_t position = hash;; position++) {
        set_entry *entry = &set->entries[position & set->mask];
        if (!entry->item || (entry->hash == hash && nh_compare_rows(entry->item, 0, values, row) == 0))
            return entry;
    }
}

/* The answer is null for a null value, and for one that was not found where the list has a null. */
static nh_status mark_unknown(nh_call *call, const int8_t *has_null, size_t has_null_mask, nh_vector *out,
                              nh_error *err) {
    const nh_vector *value = &call->args[0];
    if (!has_null && (value->encoding == NH_FLAT || !value->validity)) {
        out->validity = value->validity;
        return NH_OK;
    }
    NH_TRY(nh_vector_own_validity(call->scratch, out, err));
    for (size_t row = 0; row < call->count; row++)
        if (nh_arg_is_null(call, 0, row) ||
            (has_null && has_null[row & has_null_mask] && !((int8_t *)out->values)[row]))
            nh_bit_clear(out->validity, row);
    return NH_OK;
}

static nh_status look_up_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    static const int8_t always = 1;
    const literal_set *set = call->binding->data;
    int8_t *found = out->values;
    uint64_t *hashes;
    NH_TAKE(call->scratch, hashes, call->count, err);
    nh_hash_rows(&call->args[0], 1, hashes);
    for (size_t row = 0; row < call->count; row++)
        found[row] = (int8_t)(find_entry(set, hashes[row], &call->args[0], row)->item != NULL);
    return mark_unknown(call, set->has_null ? &always : NULL, 0, out, err);
}

static nh_status scan_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    size_t count = call->count;
    int8_t *found = memset(out->values, 0, count), *equal, *has_null = NULL;
    NH_TAKE(call->scratch, equal, count, err);
    for (size_t arg = 1; arg < call->binding->arg_count; arg++) {
        nh_relate(NH_EQUAL, &call->args[0], &call->args[arg], count, equal);
        if (call->args[arg].validity) {
            if (!has_null)
                NH_NEW(call->scratch, has_null, count, err);
            for (size_t row = 0; row < count; row++)
                if (nh_arg_is_null(call, arg, row)) {
                    has_null[row] = 1;
                    equal[row] = 0;
                }
        }
        for (size_t row = 0; row < count; row++)
            found[row] = (int8_t)(found[row] | equal[row]);
    }
    return mark_unknown(call, has_null, SIZE_MAX, out, err);
}

/* Each item is a vector of one row. */
static nh_status hash_items(nh_arena *arena, const nh_vector *items, size_t count, nh_binding *binding, nh_error *err) {
    literal_set *set;
    NH_NEW(arena, set, 1, err);
    /* A table that is mostly empty answers most misses at the first entry. */
    set->mask = SIZE_MAX >> __builtin_clzll(4 * (count + 1));
    NH_NEW(arena, set->entries, set->mask + 1, err);
    for (const nh_vector *item = items; item < items + count; item++) {
        if (nh_vector_is_null(item, 0)) {
            set->has_null = true;
            continue;
        }
        uint64_t hash;
        nh_hash_rows(item, 1, &hash);
        *find_entry(set, hash, item, 0) = (set_entry){hash, item};
    }
    set->items = items;
    binding->data = set;
    return NH_OK;
}

static nh_status build_set(nh_arena *arena, nh_binding *binding, nh_kernel kernel, nh_error *err) {
    nh_vector *items;
    NH_TAKE(arena, items, binding->arg_count, err);
    for (size_t arg = 1; arg < binding->arg_count; arg++) {
        items[arg - 1] = *binding->constants[arg];
        items[arg - 1].count = 1;
    }
    binding->kernel = kernel;
    return hash_items(arena, items, binding->arg_count - 1, binding, err);
}

static bool lists_only_literals(const nh_binding *binding) {
    for (size_t arg = 1; arg < binding->arg_count; arg++)
        if (!binding->constants || !binding->constants[arg] || binding->constants[arg]->type != binding->arg_types[arg])
            return false;
    return true;
}

static nh_status bind_in(nh_arena *arena, nh_binding *binding, nh_error *err) {
    nh_ignore_field_names(binding);
    NH_TRY(nh_unify_args(binding, 0, 1, err));
    bool is_long = binding->arg_count - 1 > MOST_ITEMS_TO_SCAN;
    return is_long && lists_only_literals(binding) ? build_set(arena, binding, look_up_kernel, err) : NH_OK;
}

static nh_status in_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    if (call->binding->arg_count > 1)
        return scan_kernel(call, out, err);
    /* Not even a null is in an empty list. */
    memset(out->values, 0, call->count);
    return NH_OK;
}

static const nh_function functions[] = {
    {"in", NULL, "value orderable, item orderable?... -> boolean",
     "Whether an item equals the value; null if a null leaves that open.", .kernel = in_kernel, .bind = bind_in},
};
NH_FAMILY(nh_membership_functions, "Membership", functions);

/* The position, from zero, of the last literal that equals the value, as a look-up in a Python dict needs it. */
static nh_status find_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    const literal_set *set = call->binding->data;
    uint64_t *hashes;
    NH_TAKE(call->scratch, hashes, call->count, err);
    nh_hash_rows(&call->args[0], 1, hashes);
    NH_TRY(nh_vector_own_validity(call->scratch, out, err));
    for (size_t row = 0; row < call->count; row++) {
        const nh_vector *item = find_entry(set, hashes[row], &call->args[0], row)->item;
        ((int64_t *)out->values)[row] = item ? item - set->items : 0;
        if (!item)
            nh_bit_clear(out->validity, row);
    }
    return NH_OK;
}

static nh_status bind_find(nh_arena *arena, nh_binding *binding, nh_error *err) {
    if (!lists_only_literals(binding))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the items must be literals");
    return build_set(arena, binding, find_kernel, err);
}

/* The same among the elements of one literal, which is much less to plan and to send than as many arguments. */
static nh_status bind_find_in_list(nh_arena *arena, nh_binding *binding, nh_error *err) {
    const nh_vector *list = nh_constant_arg(binding, 1);
    if (!list || nh_vector_is_null(list, 0) || list->children->type != binding->arg_types[0] ||
        nh_type_is_nested(list->children->type) || nh_vector_has_nulls(list->children))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
                               "the list must be a literal of plain values of the same type");
    nh_span span = *(const nh_span *)list->values;
    nh_vector *items;
    NH_TAKE(arena, items, span.length + 1, err);
    for (size_t i = 0; i < span.length; i++) {
        items[i] = *list->children;
        items[i].values = (char *)items[i].values + (span.offset + i) * items[i].type->width;
        items[i].validity = NULL;
        items[i].count = 1;
    }
    binding->kernel = find_kernel;
    return hash_items(arena, items, span.length, binding, err);
}

bool nh_has_hashed_items(const nh_binding *binding) {
    return binding->kernel == look_up_kernel || binding->kernel == find_kernel;
}

static const nh_function python_functions[] = {
    {"py_look_up", .signature = "value same orderable, item same orderable?... -> bigint", .bind = bind_find},
    {"py_look_up_in", .signature = "value orderable, items array -> bigint", .bind = bind_find_in_list},
};
NH_FAMILY(nh_py_lookup_functions, "Python's look-ups", python_functions);
