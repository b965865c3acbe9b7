/* Moving rows never changes them, whatever their type and encoding. */
#include "data/builder.h"
#include "data/chunk.h"
#include "data/compare.h"
#include "data/gather.h"
#include "data/pack.h"
#include "support/random.h"
#include "support/test.h"

enum { MOST_ROWS = 150, ROUNDS = 600 };

typedef struct {
    uint64_t seed;
    nh_arena arena;
    const nh_type *type;
} trial;

static void for_random_types(void (*check)(trial *)) {
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        trial self = {seed << 32, nh_arena_empty(NULL), NULL};
        self.type = random_type(&self.seed, 3);
        check(&self);
        nh_arena_free(&self.arena);
    }
}

static nh_vector some_rows(trial *self) {
    return random_vector(&self->seed, &self->arena, self->type, 1 + random_below(&self->seed, MOST_ROWS));
}

static size_t pick_rows(trial *self, const nh_vector *source, uint32_t rows[MOST_ROWS]) {
    size_t count = random_below(&self->seed, MOST_ROWS);
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)random_below(&self->seed, source->count);
    return count;
}

static void check_gathers(trial *self) {
    nh_vector source = some_rows(self), out;
    uint32_t rows[MOST_ROWS];
    size_t count = pick_rows(self, &source, rows), offset = random_below(&self->seed, source.count);
    assert_ok(nh_vector_gather(&self->arena, &source, rows, count, &out, &test_error));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(nh_compare_rows(&out, i, &source, rows[i]), 0);
        rows[i] = i % 3 == 0 ? NH_NO_ROW : rows[i];
    }
    assert_ok(nh_vector_gather_or_null(&self->arena, &source, rows, count, &out, &test_error));
    for (size_t i = 0; i < count; i++)
        assert_true(rows[i] == NH_NO_ROW ? nh_vector_is_null(&out, i) : !nh_compare_rows(&out, i, &source, rows[i]));
    assert_ok(nh_vector_slice(&self->arena, &source, offset, source.count - offset, &out, &test_error));
    for (size_t i = 0; i < out.count; i++)
        assert_int_equal(nh_compare_rows(&out, i, &source, offset + i), 0);
}

static void check_interleave(trial *self) {
    nh_vector sources[3], out;
    for (size_t i = 0; i < NH_COUNT_OF(sources); i++) {
        sources[i] = some_rows(self);
        if (sources[i].encoding == NH_DICTIONARY)
            assert_ok(nh_vector_flatten(&self->arena, &sources[i], &sources[i], &test_error));
    }
    nh_pick picks[MOST_ROWS];
    for (size_t i = 0; i < MOST_ROWS; i++) {
        picks[i].source = (uint32_t)random_below(&self->seed, NH_COUNT_OF(sources));
        picks[i].row = (uint32_t)random_below(&self->seed, sources[picks[i].source].count);
    }
    assert_ok(nh_vector_interleave(&self->arena, sources, NH_COUNT_OF(sources), picks, MOST_ROWS, &out, &test_error));
    for (size_t i = 0; i < MOST_ROWS; i++)
        assert_int_equal(nh_compare_rows(&out, i, &sources[picks[i].source], picks[i].row), 0);
}

static void check_builder(trial *self) {
    nh_builder *builder;
    assert_ok(nh_builder_new(NULL, &self->type, 1, &builder, &test_error));
    for (size_t turn = 0; turn < 5; turn++) {
        if (turn == 3)
            nh_builder_clear(builder);
        nh_vector source = some_rows(self);
        uint32_t rows[MOST_ROWS];
        size_t count = turn % 2 ? source.count : pick_rows(self, &source, rows);
        size_t before = nh_builder_batch(builder)->row_count;
        nh_batch batch = {source.count, 1, &source};
        assert_ok(nh_builder_append(builder, &batch, turn % 2 ? NULL : rows, count, &test_error));
        for (size_t i = 0; i < count; i++)
            assert_false(
                nh_compare_rows(nh_builder_batch(builder)->columns, before + i, &source, turn % 2 ? i : rows[i]));
    }
    nh_builder_free(builder);
}

static void check_hashes(trial *self) {
    nh_vector source = some_rows(self), copy;
    uint64_t hashes[MOST_ROWS], copy_hashes[MOST_ROWS];
    assert_ok(nh_vector_copy(&self->arena, &source, &copy, &test_error));
    nh_hash_rows(&source, 1, hashes);
    nh_hash_rows(&copy, 1, copy_hashes);
    for (size_t i = 0; i < source.count; i++) {
        assert_int_equal(hashes[i], copy_hashes[i]);
        assert_int_equal(nh_compare_rows(&source, 0, &copy, i) == 0, hashes[0] == hashes[i]);
        assert_int_equal(nh_compare_rows(&source, 0, &copy, i) < 0, nh_compare_rows(&copy, i, &source, 0) > 0);
    }
}

/* A damaged chunk is refused, or else safe to read. */
static void check_damage(trial *self, nh_bytes *encoded) {
    nh_chunk *chunk;
    nh_slice cut = {encoded->data, random_below(&self->seed, encoded->size)};
    assert_fails(nh_chunk_decode(NULL, cut, &chunk, &test_error), "CORRUPT_DATA");
    encoded->data[random_below(&self->seed, encoded->size)] ^= (char)(1 << random_below(&self->seed, 7));
    if (nh_chunk_decode(NULL, (nh_slice){encoded->data, encoded->size}, &chunk, &test_error) == NH_OK) {
        assert_batches_equal(nh_chunk_batch(chunk), nh_chunk_batch(chunk));
        nh_chunk_release(chunk);
    }
}

static void check_chunks(trial *self) {
    const nh_type *types[] = {self->type, random_type(&self->seed, 1)};
    nh_batch batch = random_batch(&self->seed, &self->arena, types, 2, random_below(&self->seed, MOST_ROWS));
    nh_chunk *chunk, *decoded;
    nh_bytes encoded = {0};
    assert_ok(nh_chunk_new(NULL, &batch, &chunk, &test_error));
    assert_ok(nh_chunk_encode(chunk, &encoded, &test_error));
    nh_chunk_release(chunk);
    assert_ok(nh_chunk_decode(NULL, (nh_slice){encoded.data, encoded.size}, &decoded, &test_error));
    assert_batches_equal(nh_chunk_batch(decoded), &batch);
    nh_chunk_release(decoded);
    check_damage(self, &encoded);
    nh_bytes_free(&encoded);
}

static void gathers_pick_the_rows_asked_for(NH_UNUSED void **state) { for_random_types(check_gathers); }
static void interleaving_picks_the_rows_asked_for(NH_UNUSED void **state) { for_random_types(check_interleave); }
static void a_builder_keeps_what_is_appended(NH_UNUSED void **state) { for_random_types(check_builder); }
static void equal_values_and_no_others_hash_equal(NH_UNUSED void **state) { for_random_types(check_hashes); }
static void chunks_survive_encoding(NH_UNUSED void **state) { for_random_types(check_chunks); }

static void a_declared_count_allocates_nothing(NH_UNUSED void **state) {
    nh_arena arena = nh_arena_empty(NULL);
    nh_unpacker array = {.rest = {"\xdd\xff\xff\xff\xff", 5}, .arena = &arena};
    nh_unpack_uint(&array);
    assert_fails(nh_unpacker_check(&array, &test_error), "CORRUPT_DATA");
    nh_unpacker count = {.rest = {"\xce\xff\xff\xff\xff", 5}, .arena = &arena};
    size_t items;
    nh_unpack_array(&count, 100, &items);
    assert_fails(nh_unpacker_check(&count, &test_error), "CORRUPT_DATA");
    assert_int_equal(items, 0);
    nh_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gathers_pick_the_rows_asked_for),  cmocka_unit_test(interleaving_picks_the_rows_asked_for),
        cmocka_unit_test(a_builder_keeps_what_is_appended), cmocka_unit_test(equal_values_and_no_others_hash_equal),
        cmocka_unit_test(chunks_survive_encoding),          cmocka_unit_test(a_declared_count_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
