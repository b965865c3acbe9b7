/* dictionary.c: see dictionary.h. Values go through in stretches, with a pass for each step, so that cache misses
 * overlap and no branch depends on the length of a string. */
#include "formats/parquet/write/dictionary.h"

enum { FIRST_SLOT_BITS = 6, STRETCH = 256, MOST_CACHED_VALUES = 4096 };

typedef struct {
    uint64_t first, second;
} key;

static NH_ALWAYS_INLINE key load_key(size_t width, const char *keys, size_t i) {
    key loaded = {0};
    memcpy(&loaded.first, keys + i * width, nh_min(width, sizeof loaded.first));
    if (width == sizeof loaded)
        loaded.second = nh_load64(keys + i * width + sizeof loaded.first);
    return loaded;
}

/* The top bits choose the slot. Multiplying by the golden ratio spreads a dense range with no collision at all. */
static NH_ALWAYS_INLINE uint32_t hash_key(size_t width, key value) {
    uint64_t word = width == sizeof value ? nh_hash_pair(value.first, value.second) : value.first ^ value.first >> 17;
    return (uint32_t)(word * 0x9e3779b97f4a7c15U >> 32);
}

/* What a lookup needs, where the compiler can keep it in registers. */
typedef struct {
    uint32_t *slots;
    const char *keys;
    size_t mask;
    unsigned shift;
} table;

static NH_ALWAYS_INLINE table table_of(const nh_pqw_dictionary *self) {
    const char *keys = self->values.layout == NH_LAYOUT_STRING ? self->keys.data : self->values.items.data;
    return (table){self->slots, keys, ((size_t)1 << self->slot_bits) - 1, 32 - self->slot_bits};
}

/* A collision costs a mispredicted branch, so a table that fits the cache is kept nearly empty. */
static NH_ALWAYS_INLINE size_t most_values(const nh_pqw_dictionary *self) {
    unsigned bits = self->slot_bits;
    return (size_t)1 << (bits - (self->is_compact || bits > 14 ? 1 : bits > 12 ? 2 : 5));
}

static NH_ALWAYS_INLINE void refill(size_t width, table empty, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t slot = hash_key(width, load_key(width, empty.keys, i)) >> empty.shift;
        while (empty.slots[slot])
            slot = (slot + 1) & empty.mask;
        empty.slots[slot] = (uint32_t)i + 1;
    }
}

static nh_status grow(nh_pqw_dictionary *self, nh_error *err) {
    unsigned bits = self->slots ? self->slot_bits + (self->is_compact ? 1 : 2) : FIRST_SLOT_BITS;
    uint32_t *slots = nh_allocate_zeroed(self->values.items.budget, sizeof *slots << bits);
    NH_TRY(nh_check_allocated(slots, err));
    nh_free(self->slots);
    self->slots = slots;
    self->slot_bits = bits;
    switch (self->values.width) {
    case 4: refill(4, table_of(self), self->values.count); break;
    case 8: refill(8, table_of(self), self->values.count); break;
    default: refill(16, table_of(self), self->values.count);
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status insert(size_t width, nh_pqw_dictionary *self, size_t slot, const char *its_key,
                                         const char *value, nh_error *err) {
    bool is_text = width == sizeof(nh_string) && self->values.layout == NH_LAYOUT_STRING;
    nh_bytes *keys = is_text ? &self->keys : &self->values.items;
    char *end = nh_bytes_reserve(keys, width);
    NH_TRY(nh_check_allocated(end, err));
    memcpy(end, its_key, width);
    keys->size += width;
    if (is_text)
        NH_TRY(nh_pqw_values_append(&self->values, value, 1, err));
    else
        self->values.count++;
    self->slots[slot] = (uint32_t)self->values.count;
    return self->values.count > most_values(self) ? grow(self, err) : NH_OK;
}

/* Finds or adds each key; `values` are what the keys stand for. */
static NH_ALWAYS_INLINE nh_status look_up(size_t width, nh_pqw_dictionary *self, const char *keys, const char *values,
                                          size_t count, uint32_t *restrict indices, nh_error *err) {
    table known = table_of(self);
    for (size_t i = 0; i < count; i++)
        indices[i] = hash_key(width, load_key(width, keys, i));
    if (self->values.count > MOST_CACHED_VALUES) {
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&known.slots[indices[i] >> known.shift]);
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(known.keys + known.slots[indices[i] >> known.shift] * width - width);
    }
    for (size_t i = 0; i < count; i++) {
        key wanted = load_key(width, keys, i);
        for (size_t slot = indices[i] >> known.shift;; slot = (slot + 1) & known.mask) {
            uint32_t entry = known.slots[slot];
            if (NH_UNLIKELY(entry == 0)) {
                indices[i] = (uint32_t)self->values.count;
                NH_TRY(insert(width, self, slot, keys + i * width, values + i * width, err));
                known = table_of(self);
                break;
            }
            key found = load_key(width, known.keys, entry - 1);
            if (NH_LIKELY(((found.first ^ wanted.first) | (found.second ^ wanted.second)) == 0)) {
                indices[i] = entry - 1;
                break;
            }
        }
    }
    return NH_OK;
}

static nh_status look_up_wide(nh_pqw_dictionary *self, const void *keys, const void *values, size_t count,
                              uint32_t *indices, nh_error *err) {
    return look_up(sizeof(key), self, keys, values, count, indices, err);
}

static nh_status look_up_strings(nh_pqw_dictionary *self, const nh_string *strings, size_t count, uint32_t *indices,
                                 nh_error *err) {
    uint16_t long_ones[STRETCH];
    size_t long_count = 0;
    for (size_t i = 0; i < count; i++) {
        long_ones[long_count] = (uint16_t)i;
        long_count += strings[i].length > NH_STRING_INLINE;
    }
    if (long_count == 0)
        return look_up_wide(self, strings, strings, count, indices, err);
    nh_string keys[STRETCH];
    memcpy(keys, strings, count * sizeof *keys);
    for (size_t k = 0; k < long_count; k++)
        keys[long_ones[k]].words[1] = nh_string_hash(&strings[long_ones[k]]);
    NH_TRY(look_up_wide(self, keys, strings, count, indices, err));
    for (size_t k = 0; k < long_count; k++) {
        size_t i = long_ones[k];
        /* A string whose hash another has taken gets the next one. */
        while (memcmp(nh_pqw_string_at(&self->values, indices[i]).data, strings[i].pointer, strings[i].length) != 0) {
            keys[i].words[1]++;
            NH_TRY(look_up_wide(self, &keys[i], &strings[i], 1, &indices[i], err));
        }
    }
    return NH_OK;
}

static nh_status encode_stretch(nh_pqw_dictionary *self, const void *source, size_t count, uint32_t *indices,
                                nh_error *err) {
    if (self->values.layout == NH_LAYOUT_STRING)
        return look_up_strings(self, source, count, indices, err);
    switch (self->values.width) {
    case 4: return look_up(4, self, source, source, count, indices, err);
    case 8: return look_up(8, self, source, source, count, indices, err);
    default: return look_up_wide(self, source, source, count, indices, err);
    }
}

nh_status nh_pqw_dictionary_encode(nh_pqw_dictionary *self, const void *source, size_t count, uint32_t *indices,
                                   nh_error *err) {
    if (!self->slots) {
        self->keys.budget = self->values.items.budget;
        NH_TRY(grow(self, err));
    }
    for (size_t at = 0; at < count; at += STRETCH)
        NH_TRY(encode_stretch(self, (const char *)source + at * self->values.width, nh_min(count - at, STRETCH),
                              indices + at, err));
    return NH_OK;
}

size_t nh_pqw_dictionary_bytes(const nh_pqw_dictionary *self) {
    size_t slot_bytes = self->values.count > 0 ? sizeof *self->slots << self->slot_bits : 0;
    return self->values.items.size + self->values.text.size + self->keys.size + slot_bytes;
}

void nh_pqw_dictionary_clear(nh_pqw_dictionary *self) {
    if (self->values.count > 0)
        memset(self->slots, 0, sizeof *self->slots << self->slot_bits);
    nh_pqw_values_clear(&self->values);
    self->keys.size = 0;
}

void nh_pqw_dictionary_free(nh_pqw_dictionary *self) {
    nh_pqw_values_free(&self->values);
    nh_bytes_free(&self->keys);
    nh_free(self->slots);
    self->slots = NULL;
}
