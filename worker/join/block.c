/* block.c: collects rows of the build side and indexes them. When it is full depends on the rows and the limit alone,
 * so a task that is run again gives the same output. */
#include "worker/join/joiner.h"

enum { FIRST_COMPACTION_ROWS = 1 << 14, COMPACTION_GROWTH = 8 };

static nh_status new_builder(nh_joiner *joiner, nh_builder **out, nh_error *err) {
    nh_columns columns = joiner->sides[NH_BUILD].node->columns;
    const nh_type *const *types;
    NH_TRY(nh_column_types(joiner->task, columns, &types, err));
    return nh_builder_new(&joiner->budget, types, columns.count, out, err);
}

bool nh_join_block_is_full(const nh_join_block *block) {
    size_t rows = block->builder ? nh_builder_batch(block->builder)->row_count : 0;
    if (rows <= 1)
        return false;
    size_t bytes = 2 * nh_builder_bytes(block->builder) + rows * nh_join_index_row_bytes(&block->joiner->keying);
    return bytes > block->joiner->budget.limit || rows > NH_MOST_INDEXED_ROWS;
}

static nh_status make_index(nh_join_block *block, nh_error *err) {
    nh_joiner *joiner = block->joiner;
    block->arena = nh_arena_empty(&joiner->budget);
    block->rows = nh_builder_batch(block->builder);
    nh_batch keys;
    NH_TRY(nh_join_keys_of(joiner, NH_BUILD, block->rows, &keys, err));
    return nh_join_index_make(&joiner->keying, &block->arena, &keys, &block->index, err);
}

/* Keeps one row for each key, if that at least halves the rows. */
static nh_status compact(nh_join_block *block, nh_error *err) {
    NH_TRY(make_index(block, err));
    nh_join_index *index = &block->index;
    nh_builder *old = block->builder;
    nh_status status = NH_OK;
    if (index->key_count <= index->row_count / 2) {
        size_t count = 0;
        for (size_t i = 0; i < index->row_count; i++)
            if (index->leaders[i] == i)
                index->leaders[count++] = i;
        NH_TRY(new_builder(block->joiner, &block->builder, err));
        status = nh_builder_append(block->builder, block->rows, index->leaders, count, err);
        nh_builder_free(old);
    }
    nh_arena_free(&block->arena);
    block->compacted_rows = nh_builder_batch(block->builder)->row_count;
    return status;
}

static bool is_worth_compacting(const nh_join_block *block) {
    size_t rows = nh_builder_batch(block->builder)->row_count;
    return nh_join_block_is_full(block) ||
           rows >= nh_max(FIRST_COMPACTION_ROWS, COMPACTION_GROWTH * block->compacted_rows);
}

nh_status nh_join_block_add(nh_join_block *block, const nh_batch *batch, nh_error *err) {
    if (!block->builder)
        NH_TRY(new_builder(block->joiner, &block->builder, err));
    NH_TRY(nh_builder_append(block->builder, batch, NULL, batch->row_count, err));
    return nh_join_needs_only_keys(block->joiner) && is_worth_compacting(block) ? compact(block, err) : NH_OK;
}

nh_status nh_join_block_seal(nh_join_block *block, nh_error *err) {
    nh_joiner *joiner = block->joiner;
    if (!block->builder)
        NH_TRY(new_builder(joiner, &block->builder, err));
    NH_TRY(make_index(block, err));
    if (block->index.has_repeats && !nh_join_needs_only_keys(joiner))
        NH_TRY(nh_join_index_group(&block->index, err));
    if (joiner->sides[NH_BUILD].gives != NH_NO_ROWS)
        NH_NEW(&block->arena, block->matched, block->rows->row_count, err);
    return NH_OK;
}

void nh_join_block_free(nh_join_block *block) {
    nh_builder_free(block->builder);
    nh_arena_free(&block->arena);
    *block = (nh_join_block){.joiner = block->joiner};
}
