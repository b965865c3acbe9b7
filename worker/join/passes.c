/* passes.c: runs the two sides, and keeps the join within its budget. A build side that does not fit is spilled into
 * hash partitions, as is then the probe side, and each pair of partitions is joined in a pass of its own. What no hash
 * divides is joined a block of the build side at a time, while the flags of the probe rows wait on disk. */
#include "data/compare.h"
#include "data/gather.h"
#include "worker/chunk_writer.h"
#include "worker/join/joiner.h"

enum { SPILL_PARTITIONS = 16, DEEPEST_SPILL = 8 };

/* The node's inputs if there are no spools, or else a partition of each. */
typedef struct {
    nh_spool *const *spools; /* By role. */
    size_t partition, depth;
} pass_input;

typedef struct {
    nh_consumer consumer;
    nh_joiner *joiner;
    pass_input input;
    nh_join_role role; /* Of the side that is being read. */
    nh_join_block block;
    nh_spool *spools[2];
    nh_chunk_writer *writers; /* While a side is being spilled. */
    size_t partition_count;
    uint64_t spilled_rows[SPILL_PARTITIONS];
} join_pass;

static nh_status read_side(join_pass *pass, nh_join_role role, nh_error *err) {
    nh_joiner *joiner = pass->joiner;
    pass->role = role;
    pass->consumer.satisfied = false;
    if (pass->input.spools)
        return nh_push_spooled(joiner->task, pass->input.spools[role], pass->input.partition, &pass->consumer, err);
    return nh_run_node(joiner->task, joiner->sides[role].node, &pass->consumer, err);
}

static nh_status skip_probe_side(const join_pass *pass, nh_error *err) {
    return pass->input.spools ? NH_OK : nh_skip_node(pass->joiner->task, pass->joiner->sides[NH_PROBE].node, err);
}

/* Spilling. */

/* Rows whose null keys match nothing are settled at once, or they would all crowd into one partition. */
static nh_status settle_null_keys(const join_pass *pass, const uint64_t *matchable, nh_batch *batch, nh_error *err) {
    nh_arena *scratch = &pass->joiner->task->scratch;
    uint32_t *rows[2];
    size_t counts[2] = {0};
    NH_TAKE(scratch, rows[false], batch->row_count, err);
    NH_TAKE(scratch, rows[true], batch->row_count, err);
    for (size_t i = 0; i < batch->row_count; i++)
        rows[nh_bit(matchable, i)][counts[nh_bit(matchable, i)]++] = i;
    nh_batch lone;
    uint8_t *matched;
    NH_NEW(scratch, matched, counts[false], err);
    NH_TRY(nh_batch_gather(scratch, batch, rows[false], counts[false], &lone, err));
    NH_TRY(nh_join_give_lone_rows(pass->joiner, pass->role, &lone, matched, err));
    return nh_batch_gather(scratch, batch, rows[true], counts[true], batch, err);
}

static nh_status spill_batch(nh_consumer *consumer, const nh_batch *input, nh_error *err) {
    join_pass *pass = (join_pass *)consumer;
    nh_joiner *joiner = pass->joiner;
    nh_batch batch = *input, keys;
    const uint64_t *matchable;
    uint64_t *routes;
    NH_TRY(nh_join_keys_of(joiner, pass->role, &batch, &keys, err));
    NH_TRY(nh_join_matchable(&joiner->keying, &joiner->task->scratch, &keys, &matchable, err));
    if (matchable) {
        NH_TRY(settle_null_keys(pass, matchable, &batch, err));
        NH_TRY(nh_join_keys_of(joiner, pass->role, &batch, &keys, err));
    }
    NH_NEW(&joiner->task->scratch, routes, batch.row_count, err);
    nh_hash_rows(keys.columns, keys.column_count, routes);
    for (size_t i = 0; i < batch.row_count; i++)
        routes[i] = nh_hash_pair(pass->input.depth, routes[i]) & (pass->partition_count - 1);
    consumer->satisfied = joiner->out->satisfied;
    return nh_chunk_writers_scatter(pass->writers, pass->partition_count, &batch, routes, err);
}

static nh_status start_spilling(join_pass *pass, nh_join_role role, nh_error *err) {
    nh_joiner *joiner = pass->joiner;
    pass->partition_count = joiner->keying.layout.column_count > 0 ? SPILL_PARTITIONS : 1;
    pass->consumer.push = spill_batch;
    NH_TRY(nh_spool_new(NULL, &pass->spools[role], err));
    return nh_chunk_writers_new(joiner->task, joiner->sides[role].node->columns, pass->spools[role],
                                pass->partition_count, &pass->writers, err);
}

static nh_status finish_spilling(join_pass *pass, nh_error *err) {
    for (size_t i = 0; i < pass->partition_count; i++) {
        NH_TRY(nh_chunk_writer_flush(&pass->writers[i], err));
        pass->spilled_rows[i] += pass->writers[i].written.rows;
    }
    nh_chunk_writers_free(pass->writers, pass->partition_count);
    pass->writers = NULL;
    pass->joiner->task->report->counters.spilled_bytes += nh_spool_spilled_bytes(pass->spools[pass->role]);
    return NH_OK;
}

/* One pass. */

static nh_status take_build_rows(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    join_pass *pass = (join_pass *)consumer;
    nh_joiner *joiner = pass->joiner;
    if (nh_join_needs_only_keys(joiner) && joiner->keying.layout.column_count == 0) {
        nh_batch first;
        consumer->satisfied = true;
        NH_TRY(nh_batch_slice(&joiner->task->scratch, batch, 0, 1, &first, err));
        return nh_join_block_add(&pass->block, &first, err);
    }
    NH_TRY(nh_join_block_add(&pass->block, batch, err));
    if (!nh_join_block_is_full(&pass->block))
        return NH_OK;
    NH_TRY(start_spilling(pass, NH_BUILD, err));
    NH_TRY(nh_push_sliced(joiner->task, consumer, nh_builder_batch(pass->block.builder), err));
    nh_join_block_free(&pass->block);
    return NH_OK;
}

static nh_status take_probe_rows(nh_consumer *consumer, const nh_batch *batch, nh_error *err) {
    join_pass *pass = (join_pass *)consumer;
    NH_TRY(nh_join_probe(&pass->block, batch, err));
    consumer->satisfied = pass->joiner->out->satisfied;
    return NH_OK;
}

/* Leaves the answer given, or else both sides in the pass's spools. */
static nh_status read_both_sides(join_pass *pass, nh_error *err) {
    nh_joiner *joiner = pass->joiner;
    NH_TRY(read_side(pass, NH_BUILD, err));
    if (joiner->out->satisfied)
        return skip_probe_side(pass, err);
    if (pass->writers) {
        NH_TRY(finish_spilling(pass, err));
        NH_TRY(start_spilling(pass, NH_PROBE, err));
        NH_TRY(read_side(pass, NH_PROBE, err));
        return finish_spilling(pass, err);
    }
    NH_TRY(nh_join_block_seal(&pass->block, err));
    nh_lone_rows gives = joiner->sides[NH_PROBE].gives;
    bool needs_probe_rows = pass->block.index.key_count > 0 || gives == NH_UNMATCHED_ROWS || gives == NH_MARKED_ROWS;
    pass->consumer.push = take_probe_rows;
    NH_TRY(needs_probe_rows ? read_side(pass, NH_PROBE, err) : skip_probe_side(pass, err));
    return nh_join_give_lone_rows(joiner, NH_BUILD, pass->block.rows, pass->block.matched, err);
}

/* Block by block. */

typedef struct {
    nh_join_block block;
    pass_input input;
    size_t next_chunk; /* Of the build side. */
    bool is_last;
    /* For each chunk of the probe side, a chunk that says which of its rows have matched: before this block, and after.
     */
    nh_spool *flags, *new_flags;
    nh_chunk *chunk; /* The one in use. */
} block_loop;

static nh_status load_chunk(block_loop *loop, const nh_spool *spool, size_t partition, size_t index, nh_error *err) {
    nh_task *task = loop->block.joiner->task;
    nh_chunk_release(loop->chunk);
    loop->chunk = NULL;
    NH_TRY(nh_check_cancelled(task, err));
    return nh_spool_read(spool, partition, index, task->host->task_budget, &loop->chunk, err);
}

static nh_status load_block(block_loop *loop, nh_error *err) {
    const nh_spool *spool = loop->input.spools[NH_BUILD];
    size_t count = nh_spool_chunk_count(spool, loop->input.partition);
    nh_join_block_free(&loop->block);
    while (loop->next_chunk < count && !nh_join_block_is_full(&loop->block)) {
        NH_TRY(load_chunk(loop, spool, loop->input.partition, loop->next_chunk++, err));
        NH_TRY(nh_join_block_add(&loop->block, nh_chunk_batch(loop->chunk), err));
    }
    loop->is_last = loop->next_chunk == count;
    return nh_join_block_seal(&loop->block, err);
}

static nh_status probe_chunk(block_loop *loop, size_t index, nh_error *err) {
    nh_joiner *joiner = loop->block.joiner;
    nh_arena *scratch = &joiner->task->scratch;
    nh_vector flags = {.type = nh_type_of(NH_BOOLEAN)};
    if (loop->flags) {
        NH_TRY(load_chunk(loop, loop->flags, 0, index, err));
        NH_TRY(nh_vector_copy(scratch, nh_chunk_batch(loop->chunk)->columns, &flags, err));
    }
    NH_TRY(load_chunk(loop, loop->input.spools[NH_PROBE], loop->input.partition, index, err));
    const nh_batch *batch = nh_chunk_batch(loop->chunk);
    uint8_t *matched = flags.values;
    if (!matched)
        NH_NEW(scratch, matched, batch->row_count, err);
    NH_TRY(nh_join_probe_block(&loop->block, batch, matched, err));
    if (!loop->new_flags)
        return nh_join_give_lone_rows(joiner, NH_PROBE, batch, matched, err);
    flags.values = matched;
    flags.count = batch->row_count;
    return nh_spool_append(loop->new_flags, 0, &(nh_batch){batch->row_count, 1, &flags}, err);
}

static nh_status join_next_block(block_loop *loop, nh_error *err) {
    nh_joiner *joiner = loop->block.joiner;
    NH_TRY(load_block(loop, err));
    nh_spool_free(loop->flags);
    loop->flags = loop->new_flags;
    loop->new_flags = NULL;
    if (!loop->is_last && joiner->sides[NH_PROBE].gives != NH_NO_ROWS)
        NH_TRY(nh_spool_new(NULL, &loop->new_flags, err));
    size_t count = nh_spool_chunk_count(loop->input.spools[NH_PROBE], loop->input.partition);
    for (size_t i = 0; i < count && !joiner->out->satisfied; i++) {
        nh_arena_mark mark = nh_arena_here(&joiner->task->scratch);
        NH_TRY(probe_chunk(loop, i, err));
        nh_arena_rewind(&joiner->task->scratch, mark);
    }
    return nh_join_give_lone_rows(joiner, NH_BUILD, loop->block.rows, loop->block.matched, err);
}

static nh_status join_in_blocks(nh_joiner *joiner, pass_input input, nh_error *err) {
    block_loop loop = {.block.joiner = joiner, .input = input};
    nh_status status = NH_OK;
    while (status == NH_OK && !loop.is_last && !joiner->out->satisfied)
        status = join_next_block(&loop, err);
    nh_join_block_free(&loop.block);
    nh_chunk_release(loop.chunk);
    nh_spool_free(loop.flags);
    nh_spool_free(loop.new_flags);
    return status;
}

static nh_status run_pass(nh_joiner *joiner, pass_input input, nh_error *err);

static nh_status join_partitions(const join_pass *pass, nh_error *err) {
    uint64_t total = 0;
    for (size_t i = 0; i < pass->partition_count; i++)
        total += pass->spilled_rows[i];
    for (size_t i = 0; i < pass->partition_count && !pass->joiner->out->satisfied; i++) {
        pass_input input = {pass->spools, i, pass->input.depth + 1};
        bool divides = pass->spilled_rows[i] < total - total / 8 && input.depth < DEEPEST_SPILL;
        nh_arena_mark mark = nh_arena_here(&pass->joiner->task->scratch);
        if (pass->spilled_rows[i] > 0)
            NH_TRY(divides ? run_pass(pass->joiner, input, err) : join_in_blocks(pass->joiner, input, err));
        nh_arena_rewind(&pass->joiner->task->scratch, mark);
    }
    return NH_OK;
}

static nh_status run_pass(nh_joiner *joiner, pass_input input, nh_error *err) {
    join_pass pass = {.consumer.push = take_build_rows, .joiner = joiner, .input = input, .block.joiner = joiner};
    nh_status status = read_both_sides(&pass, err);
    nh_join_block_free(&pass.block);
    nh_chunk_writers_free(pass.writers, pass.partition_count);
    if (status == NH_OK)
        status = join_partitions(&pass, err);
    nh_spool_free(pass.spools[NH_BUILD]);
    nh_spool_free(pass.spools[NH_PROBE]);
    return status;
}

nh_status nh_join_sides(nh_joiner *joiner, nh_error *err) { return run_pass(joiner, (pass_input){0}, err); }
