/* dictionary.c: see dictionary.h. */
#include "formats/parquet/write/dictionary.h"

enum { FIRST_SLOTS = 64, STRETCH = 128 };

typedef enum { WORD32, WORD64, WORD128, TEXT } key_kind;

typedef struct {
    uint64_t first, second;
} key;

static key_kind kind_of(const nh_pqw_values *values) {
    return values->layout == NH_LAYOUT_STRING ? TEXT
           : values->width == 4               ? WORD32
           : values->width == 8               ? WORD64
                                              : WORD128;
}

static NH_ALWAYS_INLINE key load_key(key_kind kind, const char *keys, size_t i) {
    if (kind == WORD32) {
        uint32_t word;
        memcpy(&word, keys + i * sizeof word, sizeof word);
        return (key){word, 0};
    }
    if (kind == WORD64)
        return (key){nh_load64(keys + 8 * i), 0};
    return (key){nh_load64(keys + 16 * i), nh_load64(keys + 16 * i + 8)};
}

static NH_ALWAYS_INLINE size_t key_width(key_kind kind) { return kind == WORD32 ? 4 : kind == WORD64 ? 8 : 16; }

static NH_ALWAYS_INLINE uint32_t hash_key(key_kind kind, key value) {
    return (uint32_t)((kind <= WORD64 ? nh_hash_word(value.first) : nh_hash_pair(value.first, value.second)) >> 32);
}

static NH_ALWAYS_INLINE const char *keys_of(key_kind kind, const nh_pqw_dictionary *self) {
    return kind == TEXT ? self->keys.data : self->values.items.data;
}

/* A collision costs a mispredicted branch, so a table that fits the cache is kept nearly empty. */
static size_t most_entries(size_t slot_count) {
    return slot_count / (slot_count <= 4096 ? 32 : slot_count <= 16384 ? 4 : 2);
}

static nh_status grow(nh_pqw_dictionary *self, nh_error *err) {
    size_t slot_count = self->slot_count ? self->slot_count * 4 : FIRST_SLOTS, mask = slot_count - 1;
    uint32_t *slots = nh_allocate_zeroed(self->values.items.budget, slot_count * sizeof *slots);
    NH_TRY(nh_check_allocated(slots, err));
    key_kind kind = kind_of(&self->values);
    for (size_t i = 0; i < self->values.count; i++) {
        size_t slot = hash_key(kind, load_key(kind, keys_of(kind, self), i)) & mask;
        while (slots[slot])
            slot = (slot + 1) & mask;
        slots[slot] = (uint32_t)i + 1;
    }
    nh_free(self->slots);
    self->slots = slots;
    self->slot_count = slot_count;
    return NH_OK;
}

static NH_NOINLINE nh_status insert(nh_pqw_dictionary *self, size_t slot, key wanted, const void *value,
                                    nh_error *err) {
    NH_TRY(nh_pqw_values_append(&self->values, value, 1, err));
    if (self->values.layout == NH_LAYOUT_STRING) {
        nh_bytes_append(&self->keys, &wanted, sizeof wanted);
        NH_TRY(nh_bytes_check(&self->keys, err));
    }
    self->slots[slot] = (uint32_t)self->values.count;
    return self->values.count > most_entries(self->slot_count) ? grow(self, err) : NH_OK;
}

/* Whether the entry is the value at `source`, whose key is `wanted`. */
static NH_ALWAYS_INLINE bool matches(key_kind kind, const nh_pqw_dictionary *self, uint32_t index, key wanted,
                                     const void *source) {
    key found = load_key(kind, keys_of(kind, self), index);
    if (NH_UNLIKELY(found.first != wanted.first || found.second != wanted.second))
        return false;
    const nh_string *string = kind == TEXT ? source : NULL;
    return !string || string->length <= NH_STRING_INLINE ||
           memcmp(nh_pqw_string_at(&self->values, index).data, string->pointer, string->length) == 0;
}

/* Hashes a stretch of values before it looks any up, so that the table's cache misses overlap. */
static NH_ALWAYS_INLINE nh_status encode_stretch(key_kind kind, nh_pqw_dictionary *self, const char *source,
                                                 size_t count, uint32_t *restrict indices, nh_error *err) {
    key keys[STRETCH];
    uint32_t *slots = self->slots;
    size_t mask = self->slot_count - 1;
    for (size_t i = 0; i < count; i++) {
        keys[i] = load_key(kind, source, i);
        if (kind == TEXT && (uint32_t)keys[i].first > NH_STRING_INLINE)
            keys[i].second = nh_string_hash((const nh_string *)source + i);
        indices[i] = hash_key(kind, keys[i]);
        __builtin_prefetch(&slots[indices[i] & mask]);
    }
    for (size_t i = 0; i < count; i++) {
        const char *value = source + i * key_width(kind);
        size_t slot = indices[i] & mask;
        while (slots[slot] && !matches(kind, self, slots[slot] - 1, keys[i], value))
            slot = (slot + 1) & mask;
        indices[i] = slots[slot] - 1;
        if (NH_UNLIKELY(!slots[slot])) {
            indices[i] = (uint32_t)self->values.count;
            NH_TRY(insert(self, slot, keys[i], value, err));
            slots = self->slots;
            mask = self->slot_count - 1;
        }
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status encode(key_kind kind, nh_pqw_dictionary *self, const char *source, size_t count,
                                         uint32_t *indices, nh_error *err) {
    for (size_t at = 0; at < count; at += STRETCH)
        NH_TRY(
            encode_stretch(kind, self, source + at * key_width(kind), nh_min(count - at, STRETCH), indices + at, err));
    return NH_OK;
}

nh_status nh_pqw_dictionary_encode(nh_pqw_dictionary *self, const void *source, size_t count, uint32_t *indices,
                                   nh_error *err) {
    if (!self->slots) {
        self->keys.budget = self->values.items.budget;
        NH_TRY(grow(self, err));
    }
    switch (kind_of(&self->values)) {
    case WORD32: return encode(WORD32, self, source, count, indices, err);
    case WORD64: return encode(WORD64, self, source, count, indices, err);
    case WORD128: return encode(WORD128, self, source, count, indices, err);
    default: return encode(TEXT, self, source, count, indices, err);
    }
}

size_t nh_pqw_dictionary_bytes(const nh_pqw_dictionary *self) {
    size_t table = self->values.count > 0 ? self->slot_count * sizeof *self->slots : 0;
    return self->values.items.size + self->values.text.size + self->keys.size + table;
}

void nh_pqw_dictionary_clear(nh_pqw_dictionary *self) {
    if (self->values.count > 0)
        memset(self->slots, 0, self->slot_count * sizeof *self->slots);
    nh_pqw_values_clear(&self->values);
    self->keys.size = 0;
}

void nh_pqw_dictionary_free(nh_pqw_dictionary *self) {
    nh_pqw_values_free(&self->values);
    nh_bytes_free(&self->keys);
    nh_free(self->slots);
    self->slots = NULL;
    self->slot_count = 0;
}
