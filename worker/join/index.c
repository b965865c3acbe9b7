/* index.c: an array for dense integers, and otherwise four-byte slots with linear probing. A batch is looked up in
 * rounds without branches, each of which tries the next slot for the rows still open, so cache misses overlap. */
#include "worker/join/index.h"
#include "data/gather.h"

enum {
    SMALL_TABLE_SLOTS = 1 << 15,  /* Up to here, memory is cheaper than further rounds. */
    CACHED_RANGE = 1 << 18,       /* A direct array up to this size may be mostly empty. */
    EXACT_FILTER_BITS = 64,       /* For each key, the most that a bit for every value in the range may cost. */
    EXACT_FILTER_RANGE = 1 << 23, /* Up to here it may cost more. */
    PREFETCH_ROWS = 16,
};
static const uint32_t SLOT_USED = 1U << 31;

nh_status nh_join_keying_make(nh_arena *arena, const nh_plan *join, nh_join_keying *out, nh_error *err) {
    size_t count = join->join.key_count;
    nh_columns left = join->inputs[0]->columns;
    const nh_type **types;
    NH_TAKE(arena, types, count, err);
    *out = (nh_join_keying){.keys = join->join.keys, .plain_integers = true};
    for (size_t i = 0; i < count; i++) {
        types[i] = left.items[nh_columns_find(left, out->keys[i].left)].type;
        out->plain_integers &= types[i]->layout <= NH_LAYOUT_I64 && !out->keys[i].null_safe;
    }
    NH_TRY(nh_key_layout_make(arena, types, count, &out->layout, err));
    if (out->plain_integers)
        out->layout.words = count;
    return NH_OK;
}

nh_status nh_join_matchable(const nh_join_keying *keying, nh_arena *arena, const nh_batch *keys, const uint64_t **out,
                            nh_error *err) {
    *out = NULL;
    for (size_t i = 0; i < keys->column_count; i++) {
        if (keying->keys[i].null_safe || !keys->columns[i].validity)
            continue;
        nh_vector flat;
        uint64_t *bits;
        NH_TRY(nh_vector_flatten(arena, &keys->columns[i], &flat, err));
        NH_TAKE(arena, bits, nh_bitmap_words(keys->row_count), err);
        for (size_t word = 0; word < nh_bitmap_words(keys->row_count); word++)
            bits[word] = flat.validity[word] & (*out ? (*out)[word] : UINT64_MAX);
        *out = bits;
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE void widen(nh_layout layout, const nh_vector *column, uint64_t *words, size_t stride) {
    const void *values = column->values;
    for (size_t i = 0, count = column->count; i < count; i++)
        words[i * stride] = (uint64_t)nh_int_load(layout, values, i);
}

static nh_status pack_keys(const nh_join_keying *keying, nh_arena *arena, const nh_batch *keys, const uint64_t **out,
                           nh_error *err) {
    if (!keying->plain_integers)
        return nh_keys_pack(&keying->layout, arena, keys->columns, out, err);
    size_t stride = keys->column_count;
    nh_vector flat;
    if (stride == 1 && keys->columns->type->layout == NH_LAYOUT_I64) {
        NH_TRY(nh_vector_flatten(arena, keys->columns, &flat, err));
        *out = flat.values;
        return NH_OK;
    }
    uint64_t *words;
    NH_TAKE(arena, words, keys->row_count * stride, err);
    for (size_t i = 0; i < stride; i++) {
        NH_TRY(nh_vector_flatten(arena, &keys->columns[i], &flat, err));
        if (flat.type->layout == NH_LAYOUT_I32)
            widen(NH_LAYOUT_I32, &flat, words + i, stride);
        else
            widen(flat.type->layout, &flat, words + i, stride);
    }
    *out = words;
    return NH_OK;
}

/* Making. */

size_t nh_join_index_row_bytes(const nh_join_keying *keying) {
    enum { SLOTS_AND_FILTER = 24 };
    return keying->layout.words * sizeof(uint64_t) + 2 * sizeof(uint32_t) + sizeof(nh_span) + SLOTS_AND_FILTER;
}

static void measure_range(nh_join_index *index, const uint64_t *matchable) {
    const int64_t *values = (const int64_t *)index->words;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0, count = index->row_count; i < count; i++) {
        if (nh_valid(matchable, i)) {
            least = values[i] < least ? values[i] : least;
            greatest = values[i] > greatest ? values[i] : greatest;
        }
    }
    index->least = (uint64_t)least;
    /* It wraps to zero if it spans every value. */
    index->range = least <= greatest ? (uint64_t)greatest - (uint64_t)least + 1 : 0;
}

static bool is_dense(const nh_join_index *index) {
    size_t rows = index->row_count;
    return index->range > 0 && index->range <= 1024 + nh_max(6 * rows, nh_min(32 * rows, CACHED_RANGE)) &&
           nh_budget_fits(index->arena->budget, index->range * sizeof *index->direct);
}

static nh_status fill_direct(nh_join_index *index, const uint64_t *matchable, nh_error *err) {
    NH_TAKE(index->arena, index->direct, index->range + 1, err);
    uint32_t *direct = memset(index->direct, 0xff, (index->range + 1) * sizeof *direct), *leaders = index->leaders;
    const uint64_t *words = index->words, least = index->least;
    for (uint32_t i = 0, count = index->row_count; i < count; i++) {
        leaders[i] = NH_NO_ROW;
        if (nh_valid(matchable, i))
            leaders[i] = direct[words[i] - least] = nh_min(direct[words[i] - least], i);
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE void insert_rows(nh_join_index *index, const uint64_t *matchable, size_t width,
                                         size_t strings) {
    const uint64_t *words = index->words;
    uint32_t *slots = index->slots, *leaders = index->leaders, mask = index->mask, count = index->row_count;
    uint32_t *hashes = leaders; /* Each is read before a leader takes its place. */
    for (size_t i = 0; i < count; i++)
        hashes[i] = nh_key_hash(words + i * width, width, strings) | SLOT_USED;
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&slots[hashes[nh_min(i + PREFETCH_ROWS, count - 1)] & mask], 1);
        uint32_t hash = hashes[i], position = hash & mask;
        leaders[i] = NH_NO_ROW;
        if (!nh_valid(matchable, i))
            continue;
        while (slots[position] &&
               ((slots[position] ^ hash) > mask ||
                !nh_keys_equal(words + i * width, words + (slots[position] & mask) * width, width, strings)))
            position = (position + 1) & mask;
        if (!slots[position])
            slots[position] = (hash & ~mask) | i;
        leaders[i] = slots[position] & mask;
    }
}

static nh_status fill_slots(nh_join_index *index, const uint64_t *matchable, nh_error *err) {
    size_t slot_count = 64, width = index->keying->layout.words, strings = index->keying->layout.strings;
    size_t sparse = nh_min(SMALL_TABLE_SLOTS, index->arena->budget->limit / 64);
    while (slot_count < (slot_count < sparse ? 8 : 2) * index->row_count)
        slot_count *= 2;
    NH_NEW(index->arena, index->slots, slot_count, err);
    index->mask = slot_count - 1;
    if (width == 1)
        insert_rows(index, matchable, 1, 0);
    else
        insert_rows(index, matchable, width, strings);
    return NH_OK;
}

static nh_status find_leaders(nh_join_index *index, const nh_batch *keys, nh_error *err) {
    const uint64_t *matchable;
    NH_TRY(nh_join_matchable(index->keying, index->arena, keys, &matchable, err));
    NH_TRY(pack_keys(index->keying, index->arena, keys, &index->words, err));
    if (index->keying->plain_integers && keys->column_count == 1)
        measure_range(index, matchable);
    return is_dense(index) ? fill_direct(index, matchable, err) : fill_slots(index, matchable, err);
}

nh_status nh_join_index_make(const nh_join_keying *keying, nh_arena *arena, const nh_batch *keys, nh_join_index *out,
                             nh_error *err) {
    *out = (nh_join_index){.keying = keying, .arena = arena, .row_count = keys->row_count};
    NH_ARENA_ARRAY(arena, out->leaders, keys->row_count, keys->column_count == 0, err);
    if (keys->column_count > 0 && keys->row_count > 0)
        NH_TRY(find_leaders(out, keys, err));
    uint32_t key_count = 0, repeat_count = 0;
    for (uint32_t i = 0, count = keys->row_count; i < count; i++) {
        key_count += out->leaders[i] == i;
        repeat_count += out->leaders[i] < i;
    }
    out->key_count = key_count;
    out->has_repeats = repeat_count > 0;
    return NH_OK;
}

nh_status nh_join_index_group(nh_join_index *index, nh_error *err) {
    NH_NEW(index->arena, index->groups, index->row_count, err);
    NH_TAKE(index->arena, index->members, index->row_count, err);
    nh_span *groups = index->groups;
    const uint32_t *leaders = index->leaders, count = index->row_count;
    for (size_t i = 0; i < count; i++)
        if (leaders[i] != NH_NO_ROW)
            groups[leaders[i]].length++;
    for (uint32_t i = 0, end = 0; i < count; i++)
        groups[i].offset = end += groups[i].length;
    for (uint32_t i = count; i-- > 0;)
        if (leaders[i] != NH_NO_ROW)
            index->members[--groups[leaders[i]].offset] = i;
    return NH_OK;
}

/* The filter: a bit for each value of a range if that is small, and otherwise a Bloom filter of one word a key. */

static NH_ALWAYS_INLINE uint64_t bloom_bits(uint64_t hash) { return 1ULL << (hash >> 58) | 1ULL << (hash >> 52 & 63); }

static nh_status make_filter(nh_join_index *index, nh_error *err) {
    size_t width = index->keying->layout.words, keys = index->key_count;
    size_t affordable = nh_min(nh_min(EXACT_FILTER_RANGE, 4096 * keys), index->arena->budget->limit / 2);
    index->filter_is_exact = index->range > 0 && index->range <= nh_max(EXACT_FILTER_BITS * keys, affordable);
    index->filter_words =
        index->filter_is_exact ? index->range / 64 + 1 : (size_t)1 << (64 - __builtin_clzll(keys / 4 + 1));
    NH_NEW(index->arena, index->filter, index->filter_words, err);
    for (size_t i = 0; i < index->row_count; i++) {
        if (index->leaders[i] != i)
            continue;
        if (index->filter_is_exact) {
            nh_bit_set(index->filter, index->words[i] - index->least);
        } else {
            uint64_t hash = nh_key_hash(index->words + i * width, width, index->keying->layout.strings);
            index->filter[hash & (index->filter_words - 1)] |= bloom_bits(hash);
        }
    }
    return NH_OK;
}

/* Finding. */

/* A row that is being looked for. The low bits of its hash count up through the slots that it tries. */
typedef struct {
    uint32_t row, hash;
} seeker;

typedef struct {
    const uint64_t *words, *matchable;
    size_t row_count;
    uint32_t *rows, *leaders;
    seeker *seekers;
} lookup;

static NH_ALWAYS_INLINE size_t find_directly(const nh_join_index *index, const lookup *batch,
                                             const uint64_t *matchable) {
    const uint64_t *words = batch->words, least = index->least, range = index->range;
    const uint32_t *direct = index->direct;
    uint32_t *rows = batch->rows, *leaders = batch->leaders;
    size_t total = batch->row_count, count = 0;
    /* Apart from the next loop, whose stores would make each load wait for the one before. */
    for (size_t i = 0; i < total; i++)
        leaders[i] = direct[nh_min(words[i] - least, range)];
    for (size_t i = 0; i < total; i++) {
        uint32_t leader = leaders[count] = leaders[i];
        rows[count] = i;
        count += (leader != NH_NO_ROW) & nh_valid(matchable, i);
    }
    return count;
}

/* Lists in batch->rows those that are worth hashing. */
static size_t list_candidates(const nh_join_index *index, const lookup *batch) {
    const uint64_t *words = batch->words, *matchable = batch->matchable, *filter = index->filter;
    uint64_t least = index->least, range = index->range;
    uint32_t *rows = batch->rows, total = batch->row_count;
    size_t count = 0;
    bool filters = index->few_match && index->filter_is_exact;
    if (!filters && !matchable) {
        for (uint32_t i = 0; i < total; i++)
            rows[i] = i;
        return total;
    }
    for (uint32_t i = 0; i < total; i++) {
        rows[count] = i;
        bool passes = !filters || nh_bit(filter, nh_min(words[i] - least, range));
        count += nh_valid(matchable, i) & passes;
    }
    return count;
}

static NH_ALWAYS_INLINE size_t start_seekers(const nh_join_index *index, const lookup *batch, size_t width,
                                             size_t strings) {
    const uint64_t *words = batch->words, *filter = index->filter;
    const uint32_t *rows = batch->rows;
    seeker *seekers = batch->seekers;
    size_t total = list_candidates(index, batch), count = 0, filter_mask = index->filter_words - 1;
    if (!index->few_match || index->filter_is_exact) {
        for (size_t i = 0; i < total; i++)
            seekers[i] = (seeker){rows[i], nh_key_hash(words + rows[i] * width, width, strings) | SLOT_USED};
        return total;
    }
    for (size_t i = 0; i < total; i++) {
        uint64_t hash = nh_key_hash(words + rows[i] * width, width, strings);
        seekers[count] = (seeker){rows[i], hash | SLOT_USED};
        count += (~filter[hash & filter_mask] & bloom_bits(hash)) == 0;
    }
    return count;
}

/* Tries one slot for each seeker, and keeps those that must try the next. */
static NH_ALWAYS_INLINE size_t try_slots(const nh_join_index *index, const lookup *batch, size_t total, size_t width,
                                         size_t strings) {
    const uint64_t *words = batch->words, *known = index->words;
    const uint32_t *slots = index->slots, mask = index->mask;
    uint32_t *held = batch->rows, *leaders = batch->leaders;
    seeker *seekers = batch->seekers;
    for (size_t i = 0; i < total; i++) {
        held[i] = slots[seekers[i].hash & mask];
        __builtin_prefetch(known + (held[i] & mask) * width);
    }
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        seeker at = seekers[i];
        uint32_t slot = held[i], leader = slot & mask;
        bool agrees = (slot ^ at.hash) <= mask;
        const uint64_t *key = words + at.row * width, *other = known + leader * width;
        bool found = strings ? agrees && nh_keys_equal(key, other, width, strings)
                             : agrees & nh_keys_equal(key, other, width, 0);
        leaders[at.row] = leader | ((uint32_t)found - 1);
        seekers[count] = (seeker){at.row, (at.hash & ~mask) | ((at.hash + 1) & mask)};
        count += (slot != 0) & !found;
    }
    return count;
}

static NH_ALWAYS_INLINE size_t find_hashed(const nh_join_index *index, const lookup *batch, size_t width,
                                           size_t strings) {
    uint32_t *rows = batch->rows, *leaders = memset(batch->leaders, 0xff, batch->row_count * sizeof *leaders);
    for (size_t open = start_seekers(index, batch, width, strings); open > 0;)
        open = try_slots(index, batch, open, width, strings);
    size_t count = 0;
    for (size_t i = 0, total = batch->row_count; i < total; i++) {
        uint32_t leader = leaders[count] = leaders[i];
        rows[count] = i;
        count += leader != NH_NO_ROW;
    }
    return count;
}

static size_t find_rows(const nh_join_index *index, const lookup *batch) {
    if (index->direct)
        return batch->matchable ? find_directly(index, batch, batch->matchable) : find_directly(index, batch, NULL);
    size_t width = index->keying->layout.words, strings = index->keying->layout.strings;
    switch (width) {
    case 1: return find_hashed(index, batch, 1, 0);
    case 2: return strings ? find_hashed(index, batch, 2, 1) : find_hashed(index, batch, 2, 0);
    default: return find_hashed(index, batch, width, strings);
    }
}

nh_status nh_join_index_find(nh_join_index *index, nh_arena *scratch, const nh_batch *keys, uint32_t *rows,
                             uint32_t *leaders, size_t *count, nh_error *err) {
    if (index->key_count == 0 || keys->column_count == 0) {
        *count = index->key_count > 0 ? keys->row_count : 0;
        for (size_t i = 0; i < *count; i++)
            rows[i] = i, leaders[i] = 0;
        return NH_OK;
    }
    lookup batch = {.row_count = keys->row_count, .rows = rows, .leaders = leaders};
    NH_TRY(nh_join_matchable(index->keying, scratch, keys, &batch.matchable, err));
    NH_TRY(pack_keys(index->keying, scratch, keys, &batch.words, err));
    NH_TAKE(scratch, batch.seekers, keys->row_count, err);
    if (index->few_match && !index->filter)
        NH_TRY(make_filter(index, err));
    *count = find_rows(index, &batch);
    index->few_match = !index->direct && *count < keys->row_count / 2;
    return NH_OK;
}
