/* column.c: see column.h. */
#include "formats/parquet/write/column.h"
#include "formats/parquet/codecs.h"
#include "formats/parquet/write/packing.h"

enum {
    /* The first page decides on the dictionary, so it has enough values to show the repeats of a useful one. */
    PAGE_VALUES = 32768,
    PAGE_LEVELS = 8 * PAGE_VALUES,
    MOST_PAGE_BYTES = 1792 << 20,
    MOST_DICTIONARY_VALUES = 1 << 17,
    /* Readers filter and group by a dictionary, so one with this many repeats is kept even where deltas are smaller. */
    MANY_REPEATS = 8,
    TRIAL_BYTES = 32 << 10,
};

static void start_chunk(nh_pqw_column *self) {
    bool has_dictionary = self->shared->settings.uses_dictionaries && self->values.layout != NH_LAYOUT_I8;
    self->chunk = (nh_pqw_chunk){.left_dictionary = !has_dictionary, .encodings = 1U << NH_PQ_RLE};
    nh_pqw_dictionary_clear(&self->dictionary);
}

nh_pqw_column nh_pqw_column_empty(nh_pqw_leaf leaf, nh_pqw_bloom bloom, nh_pqw_shared *shared) {
    nh_pqw_values values = nh_pqw_values_empty(leaf.type, shared->pages.budget);
    nh_pqw_column self = {.leaf = leaf,
                          .shared = shared,
                          .bloom = bloom,
                          .dictionary = {.values = values, .is_compact = shared->has_compact_dictionaries},
                          .values = values};
    self.repetitions = self.definitions = self.indices = values.items;
    start_chunk(&self);
    return self;
}

void nh_pqw_column_free(nh_pqw_column *self) {
    nh_pqw_dictionary_free(&self->dictionary);
    nh_pqw_values_free(&self->values);
    nh_bytes_free(&self->repetitions);
    nh_bytes_free(&self->definitions);
    nh_bytes_free(&self->indices);
    nh_bytes_free(&self->bloom.hashes);
}

size_t nh_pqw_column_bytes(const nh_pqw_column *self) {
    return self->chunk.stored_bytes + nh_pqw_dictionary_bytes(&self->dictionary) + self->repetitions.size +
           self->definitions.size + self->indices.size + self->values.items.size + self->values.text.size +
           self->bloom.hashes.size;
}

static size_t index_count(const nh_pqw_column *self) { return self->indices.size / sizeof(uint32_t); }
static size_t value_count(const nh_pqw_column *self) { return self->values.count + index_count(self); }
static bool has_indexed_pages(const nh_pqw_column *self) { return self->chunk.encodings >> NH_PQ_RLE_DICTIONARY & 1; }

static void put_page_header(nh_pqw_shared *shared, nh_pq_page_type type, size_t count, nh_pq_encoding encoding,
                            size_t plain_size) {
    nh_pqw_struct header = {.out = &shared->header};
    nh_pqw_i32(&header, NH_PQ_PAGE_TYPE, type);
    nh_pqw_i32(&header, NH_PQ_PAGE_PLAIN_BYTES, (int32_t)plain_size);
    nh_pqw_i32(&header, NH_PQ_PAGE_STORED_BYTES, (int32_t)shared->stored.size);
    if (shared->settings.has_checksums)
        nh_pqw_i32(&header, NH_PQ_PAGE_CRC,
                   (int32_t)nh_pq_checksum((nh_slice){shared->stored.data, shared->stored.size}));
    nh_pqw_struct details =
        nh_pqw_begin(&header, type == NH_PQ_DATA_PAGE ? NH_PQ_PAGE_DATA_HEADER : NH_PQ_PAGE_DICTIONARY_HEADER);
    nh_pqw_i32(&details, NH_PQ_DATA_VALUES, (int32_t)count);
    nh_pqw_i32(&details, NH_PQ_DATA_ENCODING, encoding);
    if (type == NH_PQ_DATA_PAGE) {
        nh_pqw_i32(&details, NH_PQ_DATA_DEFINITION_ENCODING, NH_PQ_RLE);
        nh_pqw_i32(&details, NH_PQ_DATA_REPETITION_ENCODING, NH_PQ_RLE);
    }
    nh_pqw_end(&details);
    nh_pqw_end(&header);
}

static nh_status compress(nh_pqw_shared *shared, const char *plain, const char *end, nh_error *err) {
    shared->stored.size = 0;
    return nh_pq_compress(shared->settings.codec, (int)shared->settings.zstd_level,
                          (nh_slice){plain, (size_t)(end - plain)}, &shared->stored, err);
}

/* A dictionary, which is made last, goes in front. */
static void link_page(nh_pqw_chunk *chunk, nh_pq_page_type type, nh_pqw_page *page) {
    if (type == NH_PQ_DICTIONARY_PAGE) {
        page->next = chunk->first_page;
        chunk->first_page = page;
        chunk->dictionary_bytes = page->size;
    } else {
        *(chunk->last_page ? &chunk->last_page->next : &chunk->first_page) = page;
        chunk->last_page = page;
    }
}

static nh_status add_page(nh_pqw_column *self, nh_pq_page_type type, size_t count, nh_pq_encoding encoding,
                          const char *plain, const char *end, nh_error *err) {
    nh_pqw_shared *shared = self->shared;
    size_t plain_size = (size_t)(end - plain);
    if (plain_size > MOST_PAGE_BYTES)
        return nh_fail(err, "LIMIT_EXCEEDED", "one row of \"%s\" is too large for a page of Parquet",
                       self->leaf.path->name);
    NH_TRY(compress(shared, plain, end, err));
    shared->header.size = 0;
    put_page_header(shared, type, count, encoding, plain_size);
    NH_TRY(nh_bytes_check(&shared->header, err));
    nh_pqw_page *page = nh_arena_take(&shared->pages, sizeof *page + shared->header.size + shared->stored.size);
    NH_TRY(nh_check_allocated(page, err));
    *page = (nh_pqw_page){.size = shared->header.size + shared->stored.size};
    nh_copy(mempcpy(page->bytes, shared->header.data, shared->header.size), shared->stored.data, shared->stored.size);
    link_page(&self->chunk, type, page);
    self->chunk.plain_bytes += shared->header.size + plain_size;
    self->chunk.stored_bytes += page->size;
    self->chunk.encodings |= 1U << encoding;
    return NH_OK;
}

static char *put_levels(char *out, const nh_bytes *levels, uint8_t most, bool all_are_most) {
    if (most == 0)
        return out;
    char *start = out + sizeof(uint32_t);
    unsigned bits = nh_pqw_bit_width(most);
    char *end = all_are_most ? nh_pqw_put_run(start, most, levels->size, bits)
                             : nh_pqw_put_levels(start, (const uint8_t *)levels->data, levels->size, bits);
    memcpy(out, &(uint32_t){(uint32_t)(end - start)}, sizeof(uint32_t));
    return end;
}

static char *put_indices(char *out, const nh_pqw_column *self) {
    unsigned bits = nh_pqw_bit_width((self->dictionary.values.count - 1) | 1);
    /* Zstd codes common bytes in fewer bits, which works best where no index straddles two. */
    if (self->shared->settings.codec == NH_PQ_ZSTD && bits > 2 && bits < 8)
        bits = bits <= 4 ? 4 : 8;
    *out++ = (char)bits;
    return nh_pqw_put_indices(out, (const uint32_t *)self->indices.data, index_count(self), bits);
}

static size_t page_room(const nh_pqw_column *self) {
    return 2 * nh_pqw_packed_room(self->definitions.size, 8) + nh_pqw_packed_room(index_count(self), 32) +
           nh_pqw_values_room(&self->values);
}

/* Whether the dictionary is worth keeping, judged by the first page. If not, that page is left with values. */
static nh_status judge_dictionary(nh_pqw_column *self, bool is_last, nh_arena *scratch, nh_error *err) {
    const nh_pqw_values *distinct = &self->dictionary.values;
    const uint32_t *indices = (const uint32_t *)self->indices.data;
    size_t count = index_count(self), text_bytes = 0;
    bool is_text = distinct->layout == NH_LAYOUT_STRING;
    for (size_t i = 0; is_text && i < count; i++)
        text_bytes += nh_pqw_string_at(distinct, indices[i]).size;
    /* Wide values gain more from the repeats of later pages, and strings also cost more to compress. */
    size_t most_percent = is_last ? 65 : is_text ? 92 : distinct->plain_width >= sizeof(int64_t) ? 82 : 75;
    bool pays = 100 * nh_pqw_plain_size(distinct) <= most_percent * (count * distinct->plain_width + text_bytes);
    bool has_rival = !is_text && nh_pqw_has_deltas(distinct) && self->shared->settings.uses_deltas &&
                     MANY_REPEATS * distinct->count > count;
    if (pays && !has_rival)
        return NH_OK;
    NH_TRY(nh_pqw_values_append_picked(&self->values, scratch, distinct, indices, count, err));
    if (pays) {
        char *trial;
        NH_TAKE(scratch, trial, page_room(self), err);
        ptrdiff_t indexed = put_indices(trial, self) - trial + (ptrdiff_t)(2 * distinct->count);
        if (indexed < nh_pqw_put_deltas(trial, &self->values) - trial) {
            nh_pqw_values_clear(&self->values);
            return NH_OK;
        }
    }
    self->indices.size = 0;
    self->chunk.left_dictionary = true;
    nh_pqw_dictionary_clear(&self->dictionary);
    return NH_OK;
}

/* Deltas are mostly smaller and quicker, but they hide repeats from the codec; so both are tried on a sample. */
static nh_status choose_direct_encoding(nh_pqw_column *self, char *trial, nh_error *err) {
    self->chunk.chose_encoding = true;
    if (!self->shared->settings.uses_deltas || !nh_pqw_has_deltas(&self->values))
        return NH_OK;
    nh_pqw_values sample = nh_pqw_values_sample(&self->values, TRIAL_BYTES);
    NH_TRY(compress(self->shared, trial, nh_pqw_put_plain(trial, &sample), err));
    size_t plain_size = self->shared->stored.size;
    NH_TRY(compress(self->shared, trial, nh_pqw_put_deltas(trial, &sample), err));
    if (self->shared->stored.size < plain_size)
        self->chunk.direct_encoding =
            sample.layout == NH_LAYOUT_STRING ? NH_PQ_DELTA_LENGTH_BYTE_ARRAY : NH_PQ_DELTA_BINARY_PACKED;
    return NH_OK;
}

static bool dictionary_is_full(const nh_pqw_column *self) {
    return self->dictionary.values.count > MOST_DICTIONARY_VALUES ||
           nh_pqw_plain_size(&self->dictionary.values) > self->shared->settings.dictionary_bytes;
}

/* Takes a page that compresses far better than the first as a sign that the values have changed in kind. */
static void watch_for_repeats(nh_pqw_column *self, size_t plain_size) {
    nh_pqw_chunk *chunk = &self->chunk;
    double ratio = (double)self->shared->stored.size / (double)plain_size;
    if (chunk->first_ratio == 0)
        chunk->first_ratio = ratio;
    chunk->began_to_repeat |= self->shared->settings.uses_dictionaries && 2 * ratio < chunk->first_ratio;
}

static nh_status end_page(nh_pqw_column *self, bool is_last, nh_arena *scratch, nh_error *err) {
    nh_pqw_chunk *chunk = &self->chunk;
    size_t level_count = self->definitions.size;
    if (index_count(self) > 0 && !has_indexed_pages(self))
        NH_TRY(judge_dictionary(self, is_last, scratch, err));
    char *plain;
    NH_TAKE(scratch, plain, page_room(self), err);
    if (self->values.count > 0 && !chunk->chose_encoding)
        NH_TRY(choose_direct_encoding(self, plain, err));
    nh_pq_encoding encoding = index_count(self) > 0    ? NH_PQ_RLE_DICTIONARY
                              : self->values.count > 0 ? chunk->direct_encoding
                                                       : NH_PQ_PLAIN;
    char *end = put_levels(plain, &self->repetitions, self->leaf.most_repetition, false);
    end = put_levels(end, &self->definitions, self->leaf.most_definition, value_count(self) == level_count);
    if (encoding == NH_PQ_RLE_DICTIONARY)
        end = put_indices(end, self);
    else
        end = (encoding == NH_PQ_PLAIN ? nh_pqw_put_plain : nh_pqw_put_deltas)(end, &self->values);
    NH_TRY(add_page(self, NH_PQ_DATA_PAGE, level_count, encoding, plain, end, err));
    if (self->values.count > 0 && self->values.layout != NH_LAYOUT_I8)
        watch_for_repeats(self, (size_t)(end - plain));
    chunk->level_count += level_count;
    chunk->null_count += level_count - value_count(self);
    chunk->left_dictionary |= dictionary_is_full(self);
    nh_pqw_bounds_add(&chunk->bounds, &self->values);
    NH_TRY(nh_pqw_bloom_add(&self->bloom, &self->values, err));
    nh_pqw_values_clear(&self->values);
    self->repetitions.size = self->definitions.size = self->indices.size = 0;
    return NH_OK;
}

static nh_status append_levels(nh_bytes *levels, const uint8_t *given, uint8_t otherwise, size_t count, nh_error *err) {
    char *end = nh_bytes_reserve(levels, count);
    NH_TRY(nh_check_allocated(end, err));
    if (given)
        memcpy(end, given, count);
    else
        memset(end, otherwise, count);
    levels->size += count;
    return NH_OK;
}

static nh_status append_indices(nh_pqw_column *self, const void *values, size_t count, nh_error *err) {
    uint32_t *indices = (uint32_t *)nh_bytes_reserve(&self->indices, count * sizeof *indices);
    NH_TRY(nh_check_allocated(indices, err));
    self->indices.size += count * sizeof *indices;
    return nh_pqw_dictionary_encode(&self->dictionary, values, count, indices, err);
}

nh_status nh_pqw_column_append(nh_pqw_column *self, nh_arena *scratch, const nh_pqw_entries *entries, nh_error *err) {
    if (entries->repetitions)
        NH_TRY(append_levels(&self->repetitions, entries->repetitions, 0, entries->level_count, err));
    NH_TRY(
        append_levels(&self->definitions, entries->definitions, self->leaf.most_definition, entries->level_count, err));
    if (entries->value_count > 0 && self->chunk.left_dictionary)
        NH_TRY(nh_pqw_values_append(&self->values, entries->values, entries->value_count, err));
    else if (entries->value_count > 0)
        NH_TRY(append_indices(self, entries->values, entries->value_count, err));
    bool is_full = self->chunk.left_dictionary ? nh_pqw_plain_size(&self->values) >= self->shared->settings.page_bytes
                                               : dictionary_is_full(self);
    if (is_full || value_count(self) >= PAGE_VALUES || self->definitions.size >= PAGE_LEVELS)
        return end_page(self, false, scratch, err);
    return NH_OK;
}

nh_status nh_pqw_column_end_chunk(nh_pqw_column *self, nh_arena *scratch, nh_error *err) {
    if (self->definitions.size > 0)
        NH_TRY(end_page(self, true, scratch, err));
    if (!has_indexed_pages(self))
        return NH_OK;
    const nh_pqw_values *distinct = &self->dictionary.values;
    char *plain;
    NH_TAKE(scratch, plain, nh_pqw_values_room(distinct), err);
    nh_pqw_bounds_add(&self->chunk.bounds, distinct);
    NH_TRY(nh_pqw_bloom_add(&self->bloom, distinct, err));
    return add_page(self, NH_PQ_DICTIONARY_PAGE, distinct->count, NH_PQ_PLAIN, plain, nh_pqw_put_plain(plain, distinct),
                    err);
}

/* Recurses to the column's own name, which opens the list. */
static void put_path(nh_pqw_struct *metadata, const nh_pqw_path *path, size_t length) {
    if (path->parent)
        put_path(metadata, path->parent, length + 1);
    else
        nh_pqw_list(metadata, NH_PQ_COLUMN_PATH, NH_THRIFT_BINARY, length);
    nh_pqw_binary_item(metadata->out, nh_slice_of(path->name));
}

static void put_metadata(const nh_pqw_column *self, nh_pqw_struct *metadata) {
    const nh_pqw_chunk *chunk = &self->chunk;
    int64_t offset = (int64_t)chunk->offset;
    nh_pqw_i32(metadata, NH_PQ_COLUMN_PHYSICAL, nh_pqw_physical(&self->values));
    nh_pqw_list(metadata, NH_PQ_COLUMN_ENCODINGS, NH_THRIFT_I32, (size_t)__builtin_popcount(chunk->encodings));
    for (unsigned left = chunk->encodings; left; left &= left - 1)
        nh_pqw_integer_item(metadata->out, __builtin_ctz(left));
    put_path(metadata, self->leaf.path, 1);
    nh_pqw_i32(metadata, NH_PQ_COLUMN_CODEC, self->shared->settings.codec);
    nh_pqw_i64(metadata, NH_PQ_COLUMN_VALUES, (int64_t)chunk->level_count);
    nh_pqw_i64(metadata, NH_PQ_COLUMN_PLAIN_BYTES, (int64_t)chunk->plain_bytes);
    nh_pqw_i64(metadata, NH_PQ_COLUMN_STORED_BYTES, (int64_t)chunk->stored_bytes);
    nh_pqw_i64(metadata, NH_PQ_COLUMN_DATA_OFFSET, offset + (int64_t)chunk->dictionary_bytes);
    if (chunk->dictionary_bytes > 0)
        nh_pqw_i64(metadata, NH_PQ_COLUMN_DICTIONARY_OFFSET, offset);
    nh_pqw_struct statistics = nh_pqw_begin(metadata, NH_PQ_COLUMN_STATISTICS);
    nh_pqw_i64(&statistics, NH_PQ_STATISTICS_NULLS, (int64_t)chunk->null_count);
    nh_pqw_bounds_put(&chunk->bounds, &self->values, self->leaf.type->kind == NH_STRING, &statistics);
    nh_pqw_end(&statistics);
    if (chunk->bloom_bytes > 0) {
        nh_pqw_i64(metadata, NH_PQ_COLUMN_BLOOM_OFFSET, (int64_t)chunk->bloom_offset);
        nh_pqw_i32(metadata, NH_PQ_COLUMN_BLOOM_BYTES, (int32_t)chunk->bloom_bytes);
    }
    nh_pqw_end(metadata);
}

void nh_pqw_column_put_chunk(nh_pqw_column *self, nh_bytes *out) {
    nh_pqw_struct chunk = {.out = out};
    nh_pqw_i64(&chunk, NH_PQ_CHUNK_FILE_OFFSET, 0);
    nh_pqw_struct metadata = nh_pqw_begin(&chunk, NH_PQ_CHUNK_METADATA);
    put_metadata(self, &metadata);
    nh_pqw_end(&chunk);
    start_chunk(self);
}
