/* probe.c: joins one batch of the probe side to a block of the build side. */
#include "data/gather.h"
#include "worker/join/joiner.h"

/* With no keys, a block of this many rows is paired with one probe row at a time, and neither is copied. */
enum { LEAST_RUN_ROWS = 256 };

typedef struct {
    const nh_joiner *joiner;
    nh_join_block *block;
    nh_arena *scratch;
    uint8_t *matched[2]; /* By role; NULL if nobody needs to know. */
    nh_row_pairs hits;   /* Each probe row whose key is in the block, with the key's leader. */
} prober;

static nh_status find_hits(nh_join_block *block, const nh_batch *batch, uint8_t *matched, prober *out, nh_error *err) {
    nh_arena *scratch = &block->joiner->task->scratch;
    nh_batch keys;
    uint32_t *rows, *leaders;
    size_t count;
    NH_TAKE(scratch, rows, batch->row_count, err);
    NH_TAKE(scratch, leaders, batch->row_count, err);
    NH_TRY(nh_join_keys_of(block->joiner, NH_PROBE, batch, &keys, err));
    NH_TRY(nh_join_index_find(&block->index, scratch, &keys, rows, leaders, &count, err));
    *out = (prober){block->joiner, block, scratch, {block->matched, matched}, {.count = count}};
    out->hits.sides[NH_BUILD] =
        (nh_picked_rows){block->rows, leaders, block->rows->row_count == 1 ? NH_ONE_ROW_REPEATED : NH_ANY_ROWS};
    out->hits.sides[NH_PROBE] = (nh_picked_rows){batch, rows, count == batch->row_count ? NH_RUN_OF_ROWS : NH_ANY_ROWS};
    return NH_OK;
}

static nh_status flag_pairs(const prober *self, const nh_row_pairs *pairs, nh_error *err) {
    for (size_t role = 0; role < 2; role++) {
        uint8_t *matched = self->matched[role], again = 0;
        const uint32_t *rows = pairs->sides[role].rows;
        for (size_t i = 0, count = matched ? pairs->count : 0; i < count; i++) {
            again |= matched[rows[i]];
            matched[rows[i]] = 1;
        }
        if (again && self->joiner->sides[role].matches_once)
            return nh_fail(err, "SCALAR_SUBQUERY_TOO_MANY_ROWS",
                           "more than one row was returned by a subquery used as an expression");
    }
    return NH_OK;
}

/* Takes pairs whose keys are equal, and leaves none. */
static nh_status settle_pairs(const prober *self, nh_row_pairs *pairs, nh_error *err) {
    nh_arena_mark mark = nh_arena_here(self->scratch);
    NH_TRY(nh_join_test_pairs(self->joiner, pairs, err));
    NH_TRY(flag_pairs(self, pairs, err));
    NH_TRY(self->joiner->gives_pairs ? nh_join_give_pairs(self->joiner, pairs, err)
                                     : nh_check_cancelled(self->joiner->task, err));
    nh_arena_rewind(self->scratch, mark);
    pairs->count = 0;
    return NH_OK;
}

/* Keys that several build rows have. */

static nh_status new_pairs(const prober *self, size_t capacity, nh_row_pairs *out, nh_error *err) {
    *out = (nh_row_pairs){0};
    for (size_t role = 0; role < 2; role++) {
        out->sides[role].batch = self->hits.sides[role].batch;
        NH_TAKE(self->scratch, out->sides[role].rows, capacity, err);
    }
    return NH_OK;
}

/* Pairs a probe row with the first members of a group, and takes those off it. */
static void add_pairs(nh_row_pairs *pairs, uint32_t row, const uint32_t *members, nh_span *group, size_t most) {
    uint32_t *restrict probe = pairs->sides[NH_PROBE].rows + pairs->count;
    uint32_t *restrict build = pairs->sides[NH_BUILD].rows + pairs->count;
    size_t count = nh_min(most, group->length);
    members += group->offset;
    for (size_t i = 0; i < count; i++) {
        probe[i] = row;
        build[i] = members[i];
    }
    pairs->count += count;
    *group = (nh_span){group->offset + count, group->length - count};
}

static void drop_matched_members(const nh_join_block *block, nh_span *group) {
    uint32_t *members = block->index.members + group->offset, count = 0;
    for (size_t i = 0; i < group->length; i++) {
        members[count] = members[i];
        count += !block->matched[members[i]];
    }
    group->length = count;
}

/* Tries every pair, except that build rows which need only one match are dropped once they have it. */
static nh_status pair_all(const prober *self, nh_error *err) {
    const nh_joiner *joiner = self->joiner;
    const nh_join_index *index = &self->block->index;
    const uint32_t *rows = self->hits.sides[NH_PROBE].rows, *leaders = self->hits.sides[NH_BUILD].rows;
    size_t capacity = joiner->task->spec->batch_rows;
    bool in_runs = joiner->gives_pairs && joiner->keying.layout.column_count == 0 && index->row_count >= LEAST_RUN_ROWS;
    nh_row_pairs pairs;
    NH_TRY(new_pairs(self, capacity, &pairs, err));
    for (size_t i = 0; i < self->hits.count; i++) {
        if (!joiner->gives_pairs)
            drop_matched_members(self->block, &index->groups[leaders[i]]);
        for (nh_span group = index->groups[leaders[i]]; group.length > 0;) {
            add_pairs(&pairs, rows[i], index->members, &group, capacity - pairs.count);
            if (in_runs) {
                pairs.sides[NH_PROBE].form = NH_ONE_ROW_REPEATED;
                pairs.sides[NH_BUILD].form = NH_RUN_OF_ROWS;
            } else if (pairs.count < capacity) {
                break;
            }
            NH_TRY(settle_pairs(self, &pairs, err));
            if (joiner->out->satisfied)
                return NH_OK;
        }
    }
    return settle_pairs(self, &pairs, err);
}

/* For probe rows that need only one match. In each round, those still without one share a batch of pairs. */
static nh_status pair_until_matched(const prober *self, nh_error *err) {
    const nh_join_index *index = &self->block->index;
    uint32_t *rows = self->hits.sides[NH_PROBE].rows;
    size_t open = self->hits.count, capacity = nh_max(self->joiner->task->spec->batch_rows, open);
    nh_span *untried;
    nh_row_pairs pairs;
    NH_TRY(new_pairs(self, capacity, &pairs, err));
    NH_TAKE(self->scratch, untried, open, err);
    nh_gather_values(sizeof *untried, index->groups, self->hits.sides[NH_BUILD].rows, open, untried);
    while (open > 0) {
        size_t quota = capacity / open, count = 0;
        for (size_t i = 0; i < open; i++) {
            if (self->matched[NH_PROBE][rows[i]])
                continue;
            add_pairs(&pairs, rows[i], index->members, &untried[i], quota);
            rows[count] = rows[i];
            untried[count] = untried[i];
            count += untried[i].length > 0;
        }
        open = count;
        NH_TRY(settle_pairs(self, &pairs, err));
    }
    return NH_OK;
}

static void flag_groups(const prober *self) {
    const nh_join_index *index = &self->block->index;
    const uint32_t *leaders = self->hits.sides[NH_BUILD].rows;
    uint8_t *matched = self->matched[NH_BUILD];
    for (size_t i = 0; i < self->hits.count; i++) {
        if (matched[leaders[i]])
            continue;
        nh_span group = index->groups[leaders[i]];
        for (size_t member = 0; member < group.length; member++)
            matched[index->members[group.offset + member]] = 1;
    }
}

nh_status nh_join_probe_block(nh_join_block *block, const nh_batch *batch, uint8_t *matched, nh_error *err) {
    const nh_joiner *joiner = block->joiner;
    prober self;
    NH_TRY(find_hits(block, batch, matched, &self, err));
    if (!block->index.groups)
        return settle_pairs(&self, &self.hits, err);
    if (joiner->gives_pairs)
        return pair_all(&self, err);
    if (joiner->condition)
        return block->matched ? pair_all(&self, err) : pair_until_matched(&self, err);
    flag_groups(&self);
    return NH_OK;
}

/* An outer join to unique keys gives each probe row once, so the batch's columns are passed on as they are. */
static nh_status extend_rows(nh_join_block *block, const nh_batch *batch, nh_error *err) {
    prober self;
    NH_TRY(find_hits(block, batch, NULL, &self, err));
    nh_row_pairs *pairs = &self.hits;
    NH_TRY(nh_join_test_pairs(self.joiner, pairs, err));
    NH_TRY(flag_pairs(&self, pairs, err));
    if (pairs->count < batch->row_count) {
        nh_picked_rows *probe = &pairs->sides[NH_PROBE], *build = &pairs->sides[NH_BUILD];
        uint32_t *partners;
        NH_TAKE(self.scratch, partners, batch->row_count, err);
        memset(partners, 0xff, batch->row_count * sizeof *partners);
        for (size_t i = 0; i < pairs->count; i++)
            partners[probe->rows[i]] = build->rows[i];
        *build = (nh_picked_rows){pairs->count > 0 ? block->rows : NULL, partners, NH_ROWS_WITH_GAPS};
        probe->rows[0] = 0;
        probe->form = NH_RUN_OF_ROWS;
        pairs->count = batch->row_count;
    }
    return nh_join_give_pairs(self.joiner, pairs, err);
}

nh_status nh_join_probe(nh_join_block *block, const nh_batch *batch, nh_error *err) {
    const nh_joiner *joiner = block->joiner;
    if (joiner->sides[NH_PROBE].gives == NH_NO_ROWS)
        return nh_join_probe_block(block, batch, NULL, err);
    if (joiner->gives_pairs && !block->index.groups)
        return extend_rows(block, batch, err);
    uint8_t *matched;
    NH_NEW(&joiner->task->scratch, matched, batch->row_count, err);
    NH_TRY(nh_join_probe_block(block, batch, matched, err));
    return nh_join_give_lone_rows(joiner, NH_PROBE, batch, matched, err);
}
