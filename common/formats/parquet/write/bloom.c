/* bloom.c: see bloom.h. An option is for every column, or for the one whose dotted path follows a '#' in its name. */
#include "formats/parquet/write/bloom.h"
#include "base/text.h"
#include "data/parse.h"
#include "formats/options.h"
#include <math.h>
#include <strings.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define PREFIX "parquet.bloom.filter."

enum { BLOCK_WORDS = 8, BLOCK_BYTES = BLOCK_WORDS * sizeof(uint32_t), MOST_BYTES = 128 << 20 };

static nh_status apply_option(nh_option option, nh_pqw_bloom *self, nh_error *err) {
    const char *enabled = NULL, *values = NULL, *bytes = NULL, *share = NULL;
    const nh_option_slot slots[] = {{PREFIX "enabled", &enabled},
                                    {PREFIX "expected.ndv", &values},
                                    {PREFIX "max.bytes", &bytes},
                                    {PREFIX "fpp", &share}};
    NH_TRY(nh_options_match((nh_options){&option, 1}, slots, NH_COUNT_OF(slots), "writing Parquet", err));
    if (enabled)
        return nh_option_boolean(option.name, enabled, &self->is_enabled, err);
    if (values)
        return nh_parse_count(option.name, values, INT64_MAX, &self->most_values, err);
    if (bytes)
        return nh_parse_size(option.name, bytes, &self->most_bytes, err);
    if (nh_parse_double(nh_slice_of(option.value), &self->false_share) && self->false_share > 0 &&
        self->false_share < 1)
        return NH_OK;
    return nh_fail(err, "INVALID_OPTION", "%s must be between 0 and 1, not \"%s\"", option.name, option.value);
}

static bool is_path(const nh_pqw_path *path, const char *dotted, size_t size) {
    size_t own = strlen(path->name);
    if (own > size || strncasecmp(dotted + size - own, path->name, own) != 0)
        return false;
    if (!path->parent || own == size)
        return !path->parent && own == size;
    return dotted[size - own - 1] == '.' && is_path(path->parent, dotted, size - own - 1);
}

static nh_status apply_to_column(nh_arena *arena, nh_option option, const nh_pqw_leaf *leaves, size_t count,
                                 nh_pqw_bloom *filters, nh_error *err) {
    const char *column = strchr(option.name, '#') + 1;
    nh_option bare = {nh_arena_printf(arena, "%.*s", (int)(column - 1 - option.name), option.name), option.value};
    NH_TRY(nh_check_allocated(bare.name, err));
    for (size_t i = 0; i < count; i++)
        if (is_path(leaves[i].path, column, strlen(column)))
            return apply_option(bare, &filters[i], err);
    return nh_fail(err, "INVALID_OPTION", "the option \"%s\" names no column of the file that holds plain values",
                   option.name);
}

nh_status nh_pqw_bloom_plan(nh_arena *arena, nh_options *options, const nh_pqw_leaf *leaves, size_t count,
                            nh_pqw_bloom **out, nh_error *err) {
    nh_pqw_bloom usual = {
        .most_values = SIZE_MAX, .most_bytes = 1 << 20, .false_share = 0.01, .hashes = {.budget = arena->budget}};
    nh_option *rest = NULL, *for_columns = NULL;
    size_t rest_count = 0, for_column_count = 0;
    for (size_t i = 0; i < options->count; i++) {
        nh_option option = options->items[i];
        if (strncasecmp(option.name, PREFIX, strlen(PREFIX)) != 0)
            NH_PUSH(arena, rest, rest_count, option, err);
        else if (strchr(option.name, '#'))
            NH_PUSH(arena, for_columns, for_column_count, option, err);
        else
            NH_TRY(apply_option(option, &usual, err));
    }
    NH_TAKE(arena, *out, count, err);
    for (size_t i = 0; i < count; i++)
        (*out)[i] = usual;
    for (size_t i = 0; i < for_column_count; i++)
        NH_TRY(apply_to_column(arena, for_columns[i], leaves, count, *out, err));
    *options = (nh_options){rest, rest_count};
    return NH_OK;
}

/* A value is hashed as a plain page has it, but without a string's length. */
nh_status nh_pqw_bloom_add(nh_pqw_bloom *self, const nh_pqw_values *values, nh_error *err) {
    if (!self->is_enabled || values->count == 0 || values->layout == NH_LAYOUT_I8)
        return NH_OK;
    uint64_t *hashes = (uint64_t *)nh_bytes_reserve(&self->hashes, values->count * sizeof *hashes);
    NH_TRY(nh_check_allocated(hashes, err));
    self->hashes.size += values->count * sizeof *hashes;
    if (values->layout == NH_LAYOUT_STRING) {
        for (size_t i = 0; i < values->count; i++)
            hashes[i] = XXH64(nh_pqw_string_at(values, i).data, nh_pqw_string_at(values, i).size, 0);
    } else if (values->layout == NH_LAYOUT_I128) {
        for (size_t i = 0; i < values->count; i++) {
            char plain[sizeof(nh_int128)];
            nh_pqw_put_wide_decimal(plain, ((const nh_int128 *)values->items.data)[i], values->plain_width);
            hashes[i] = XXH64(plain, values->plain_width, 0);
        }
    } else {
        for (size_t i = 0; i < values->count; i++)
            hashes[i] = XXH64(values->items.data + i * values->width, values->width, 0);
    }
    return NH_OK;
}

/* Some readers take only a power of two. */
static size_t filter_bytes(const nh_pqw_bloom *self, size_t count) {
    double wanted = (double)nh_min(count, self->most_values) / -log1p(-pow(self->false_share, 1.0 / BLOCK_WORDS));
    size_t bytes = BLOCK_BYTES;
    while ((double)bytes < wanted && 2 * bytes <= nh_min(self->most_bytes, MOST_BYTES))
        bytes *= 2;
    return bytes;
}

static void set_bits(uint32_t *words, size_t block_count, uint64_t hash) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    uint32_t *block = words + ((hash >> 32) * block_count >> 32) * BLOCK_WORDS;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        block[i] |= 1U << ((uint32_t)hash * salts[i] >> 27);
}

static void put_header(nh_bytes *out, size_t bytes) {
    nh_pqw_struct header = {.out = out};
    nh_pqw_i32(&header, NH_PQ_BLOOM_BYTES, (int32_t)bytes);
    for (int field = NH_PQ_BLOOM_ALGORITHM; field <= NH_PQ_BLOOM_COMPRESSION; field++) {
        nh_pqw_struct choice = nh_pqw_begin(&header, field);
        nh_pqw_empty_struct(&choice, NH_PQ_BLOOM_ONLY_CHOICE);
        nh_pqw_end(&choice);
    }
    nh_pqw_end(&header);
}

nh_status nh_pqw_bloom_put(nh_pqw_bloom *self, nh_arena *scratch, nh_bytes *out, nh_error *err) {
    size_t count = self->hashes.size / sizeof(uint64_t);
    if (count == 0)
        return NH_OK;
    size_t bytes = filter_bytes(self, count);
    uint32_t *words = nh_arena_take_array(scratch, bytes / sizeof *words, sizeof *words, true);
    NH_TRY(nh_check_allocated(words, err));
    for (size_t i = 0; i < count; i++)
        set_bits(words, bytes / BLOCK_BYTES, ((const uint64_t *)self->hashes.data)[i]);
    self->hashes.size = 0;
    put_header(out, bytes);
    nh_bytes_append(out, words, bytes);
    return nh_bytes_check(out, err);
}
