/* group_memo.c: codes are mixed-radix numbers with a digit for each key. */
#include "worker/aggregate/group_memo.h"
#include "data/gather.h"

enum {
    FREE_CODES = 1 << 16, /* More must be earned by as many groups. */
    MOST_CODES = 1 << 22,
    CODES_PER_GROUP = 8,
    REST_BATCHES = 32,
};

void nh_group_memo_free(nh_group_memo *memo) {
    nh_free(memo->entries);
    *memo = (nh_group_memo){.table = memo->table, .windows = memo->windows};
}

static bool has_window(const nh_vector *key) { return key->encoding == NH_FLAT && key->type->layout <= NH_LAYOUT_I64; }

/* Returns whether every value was inside the window. */
static NH_ALWAYS_INLINE bool add_digits(nh_layout layout, const nh_vector *key, nh_key_window window, bool first,
                                        uint32_t *restrict codes) {
    const void *values = key->values;
    const uint64_t *validity = key->validity;
    uint32_t radix = first ? 0 : window.size + 1;
    uint64_t highest = 0;
    for (size_t i = 0, count = key->count; i < count; i++) {
        uint64_t digit = (uint64_t)nh_int_load(layout, values, i) - (uint64_t)window.low;
        bool valid = nh_valid(validity, i);
        highest = nh_max(highest, valid ? digit : 0);
        codes[i] = (first ? 0 : codes[i] * radix) + (uint32_t)(valid ? digit : window.size);
    }
    return highest < window.size;
}

static bool add_window_digits(const nh_vector *key, nh_key_window window, bool first, uint32_t *codes) {
    switch (key->type->layout) {
    case NH_LAYOUT_I8: return add_digits(NH_LAYOUT_I8, key, window, first, codes);
    case NH_LAYOUT_I16: return add_digits(NH_LAYOUT_I16, key, window, first, codes);
    case NH_LAYOUT_I32: return add_digits(NH_LAYOUT_I32, key, window, first, codes);
    default: return add_digits(NH_LAYOUT_I64, key, window, first, codes);
    }
}

/* Returns whether every row has a code. */
static bool encode(const nh_group_memo *memo, const nh_vector *keys, uint32_t *codes) {
    for (size_t column = 0; column < memo->table->layout.column_count; column++) {
        const nh_vector *key = &keys[column];
        if (has_window(key)) {
            if (!add_window_digits(key, memo->windows[column], column == 0, codes))
                return false;
            continue;
        }
        if (column == 0)
            memset(codes, 0, key->count * sizeof *codes);
        if (key->encoding == NH_DICTIONARY)
            for (size_t i = 0; i < key->count; i++)
                codes[i] = codes[i] * (uint32_t)key->dictionary_size + key->indices[i];
    }
    return true;
}

/* Takes in the key's values, with a margin on a side that has moved, so that a drifting key seldom moves it again. */
static void widen(nh_key_window *window, const nh_vector *key) {
    nh_int128 old_low = window->low, old_high = old_low + window->size - 1;
    int64_t low = window->size ? window->low : INT64_MAX, high = window->size ? (int64_t)old_high : INT64_MIN;
    for (size_t i = 0; i < key->count; i++) {
        int64_t value = nh_int_load(key->type->layout, key->values, i);
        if (nh_valid(key->validity, i)) {
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
    }
    if (low > high)
        low = high = 0;
    uint64_t span = (uint64_t)high - (uint64_t)low;
    int64_t margin = window->size ? (int64_t)(span / 4) : 0;
    if (low < old_low && low > INT64_MIN + margin)
        low -= margin;
    if (high > old_high && high < INT64_MAX - margin)
        high += margin;
    *window = (nh_key_window){low, nh_min((uint64_t)high - (uint64_t)low, MOST_CODES) + 1};
}

/* How many codes the batch may have, or more than MOST_CODES. *lasting says if they mean the same in the next one. */
static size_t count_codes(const nh_group_memo *memo, const nh_vector *keys, bool *lasting) {
    size_t codes = 1;
    *lasting = true;
    for (size_t i = 0; i < memo->table->layout.column_count && codes <= MOST_CODES; i++) {
        *lasting &= has_window(&keys[i]);
        if (has_window(&keys[i]))
            codes *= memo->windows[i].size + 1;
        else if (keys[i].encoding != NH_CONSTANT)
            codes *= keys[i].encoding == NH_DICTIONARY ? keys[i].dictionary_size : MOST_CODES + 1;
    }
    return codes;
}

/* Makes empty entries for the batch's codes, unless there are too many to pay. */
static nh_status start_entries(nh_group_memo *memo, const nh_vector *keys, bool *started, nh_error *err) {
    const nh_group_table *table = memo->table;
    bool lasting;
    size_t codes = count_codes(memo, keys, &lasting), bytes = codes * sizeof *memo->entries;
    size_t worthwhile = lasting ? nh_max(FREE_CODES, table->count * CODES_PER_GROUP) : keys->count;
    /* The groups themselves have the first claim on the budget. */
    *started = codes <= nh_min(worthwhile, MOST_CODES) &&
               (codes <= memo->capacity || nh_budget_fits(table->budget, 4 * bytes));
    if (!*started)
        return NH_OK;
    if (codes > memo->capacity) {
        nh_group_memo_free(memo);
        memo->entries = nh_allocate(table->budget, bytes);
        NH_TRY(nh_check_allocated(memo->entries, err));
        memo->capacity = codes;
    }
    memset(memo->entries, 0, bytes);
    memo->current = lasting;
    return NH_OK;
}

/* Gives every row a code that has an entry, or else clears *coded. */
static nh_status find_codes(nh_group_memo *memo, const nh_vector *keys, uint32_t *codes, bool *coded, nh_error *err) {
    size_t key_count = memo->table->layout.column_count;
    bool lasting = true;
    for (size_t i = 0; i < key_count; i++) {
        lasting &= has_window(&keys[i]);
        if (!has_window(&keys[i]) && keys[i].encoding == NH_FLAT)
            return NH_OK;
    }
    *coded = lasting && memo->current && encode(memo, keys, codes);
    if (*coded)
        return NH_OK;
    memo->current = false;
    for (size_t i = 0; i < key_count; i++)
        if (has_window(&keys[i]))
            widen(&memo->windows[i], &keys[i]);
    NH_TRY(start_entries(memo, keys, coded, err));
    *coded = *coded && encode(memo, keys, codes);
    if (!*coded) {
        nh_group_memo_free(memo);
        memset(memo->windows, 0, key_count * sizeof *memo->windows);
        memo->rest_left = REST_BATCHES;
    }
    return NH_OK;
}

/* Asks the table about the first row of each code that has no group yet. */
static nh_status learn_codes(nh_group_memo *memo, nh_arena *scratch, const nh_vector *keys, const uint32_t *codes,
                             nh_error *err) {
    size_t key_count = memo->table->layout.column_count, count = 0;
    uint32_t *rows, *groups, *entries = memo->entries;
    nh_vector *picked;
    NH_TAKE(scratch, rows, keys->count, err);
    for (size_t i = 0; i < keys->count; i++) {
        bool unknown = entries[codes[i]] == 0;
        entries[codes[i]] |= unknown;
        rows[count] = i;
        count += unknown;
    }
    NH_TAKE(scratch, groups, count, err);
    NH_TAKE(scratch, picked, key_count, err);
    for (size_t i = 0; i < key_count; i++)
        NH_TRY(nh_vector_gather(scratch, &keys[i], rows, count, &picked[i], err));
    NH_TRY(nh_group_table_add(memo->table, scratch, picked, groups, err));
    for (size_t i = 0; i < count; i++)
        entries[codes[rows[i]]] = groups[i] + 1;
    return NH_OK;
}

/* Returns whether every code had a group. */
static bool recall(const uint32_t *entries, const uint32_t *codes, size_t count, uint32_t *restrict groups) {
    uint32_t all_bits = 0;
    for (size_t i = 0; i < count; i++)
        all_bits |= groups[i] = entries[codes[i]] - 1;
    return all_bits != UINT32_MAX;
}

nh_status nh_group_memo_add(nh_group_memo *memo, nh_arena *scratch, const nh_vector *keys, uint32_t *groups,
                            nh_error *err) {
    uint32_t *codes;
    bool coded = false;
    NH_TAKE(scratch, codes, keys->count, err);
    if (memo->rest_left > 0)
        memo->rest_left--;
    else
        NH_TRY(find_codes(memo, keys, codes, &coded, err));
    if (!coded)
        return nh_group_table_add(memo->table, scratch, keys, groups, err);
    if (!recall(memo->entries, codes, keys->count, groups)) {
        NH_TRY(learn_codes(memo, scratch, keys, codes, err));
        recall(memo->entries, codes, keys->count, groups);
    }
    return NH_OK;
}
