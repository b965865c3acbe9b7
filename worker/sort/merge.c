/* merge.c: a tournament of cursors picks the rows, and whole columns are then interleaved. Runs hold no keys: making
 * them again a window at a time, in cache, costs less than storing and sending them. */
#include "worker/sort/merge.h"
#include "data/gather.h"
#include "worker/chunk_writer.h"

/* Small, so that the windows of many runs stay in cache together. */
enum { WINDOW_ROWS = 64 };

typedef struct {
    const nh_slice *key, *keys_end; /* The next row's key, and the end of the window. NULL once the run is over. */
    uint32_t row;                   /* In the chunk. */
    bool met_upper;                 /* The run is over at the end of this window. */
    size_t run, next_chunk;
    nh_chunk *chunk;
    size_t chunk_rows;
    nh_slice *window; /* Keys, followed by their bytes. */
    size_t window_bytes;
} cursor;

typedef struct {
    uint64_t word;
    size_t cursor;
} contender;

/* A merge of consecutive runs, as many as fit. */
typedef struct {
    nh_task *task;
    const nh_sort_spec *spec;
    const nh_runs *runs;
    size_t next_run;
    cursor *cursors;
    size_t count, capacity;
} merger;

static size_t count_keys_below(const nh_slice *keys, size_t count, nh_slice bound) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (nh_slice_compare(keys[middle], bound) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* It does not double, since the budget was shared out by the size of the first windows. */
static nh_status reserve_window(const merger *self, cursor *at, size_t bytes, nh_error *err) {
    if (bytes <= at->window_bytes)
        return NH_OK;
    nh_free(at->window);
    at->window_bytes = bytes + bytes / 8;
    at->window = nh_allocate(self->task->host->task_budget, at->window_bytes);
    return nh_check_allocated(at->window, err);
}

/* Copies keys, which lie in ascending order of address, out of the scratch arena. */
static nh_status keep_window(const merger *self, cursor *at, const nh_slice *keys, size_t count, nh_error *err) {
    const char *start = keys[0].data, *end = keys[count - 1].data + keys[count - 1].size + sizeof(uint64_t);
    size_t index_bytes = count * sizeof *keys, key_bytes = (size_t)(end - start);
    NH_TRY(reserve_window(self, at, index_bytes + key_bytes, err));
    char *bytes = memcpy(at->window + count, start, key_bytes);
    for (size_t i = 0; i < count; i++)
        at->window[i] = (nh_slice){bytes + (keys[i].data - start), keys[i].size};
    return NH_OK;
}

/* Makes the keys of the chunk's next rows, and skips the rows that are out of bounds. That may be all of them. */
static nh_status load_window(const merger *self, cursor *at, nh_error *err) {
    const nh_runs *runs = self->runs;
    nh_arena *scratch = &self->task->scratch;
    nh_arena_mark mark = nh_arena_here(scratch);
    size_t count = nh_min(WINDOW_ROWS, at->chunk_rows - at->row);
    nh_slice *keys;
    NH_TRY(nh_sort_keys(scratch, self->spec->ordering, nh_chunk_batch(at->chunk), at->row, count, &keys, err));
    size_t first = runs->lower.data ? count_keys_below(keys, count, runs->lower) : 0;
    size_t end = runs->upper.data ? count_keys_below(keys, count, runs->upper) : count;
    at->met_upper = end < count;
    at->row += (uint32_t)first;
    if (first < end) {
        NH_TRY(keep_window(self, at, keys, count, err));
        at->key = at->window + first;
        at->keys_end = at->window + end;
    }
    nh_arena_rewind(scratch, mark);
    return NH_OK;
}

static bool leaves_chunk(const cursor *at) { return at->met_upper || at->row == at->chunk_rows; }

/* Moves a cursor whose window is used up to its next row, or to the end of its run. */
static nh_status refill(const merger *self, cursor *at, nh_error *err) {
    const nh_runs *runs = self->runs;
    at->key = at->keys_end = NULL;
    while (!at->key) {
        if (!leaves_chunk(at)) {
            NH_TRY(load_window(self, at, err));
            continue;
        }
        nh_chunk_release(at->chunk);
        at->chunk = NULL;
        if (at->met_upper || at->next_chunk == runs->chunk_count(runs, at->run))
            break;
        NH_TRY(nh_check_cancelled(self->task, err));
        NH_TRY(runs->read(runs, self->task, at->run, at->next_chunk++, &at->chunk, err));
        at->chunk_rows = nh_chunk_batch(at->chunk)->row_count;
        at->row = 0;
    }
    return NH_OK;
}

static void close_cursors(merger *self) {
    for (size_t i = 0; i < self->count; i++) {
        nh_chunk_release(self->cursors[i].chunk);
        nh_free(self->cursors[i].window);
    }
    self->count = 0;
}

/* What a cursor may come to hold: chunks to come may be as large as a writer makes them. */
static size_t cursor_bytes(const merger *self, const cursor *at) {
    size_t chunk_bytes = nh_batch_bytes(nh_chunk_batch(at->chunk));
    if (at->next_chunk < self->runs->chunk_count(self->runs, at->run))
        chunk_bytes = nh_max(chunk_bytes, nh_task_chunk_bytes(self->task) / 2 * 3);
    return chunk_bytes + at->window_bytes + sizeof *at + self->spec->columns.count * sizeof(nh_vector);
}

/* Opens the next runs until the budget is spent; two at least, so that every pass makes progress. */
static nh_status open_cursors(merger *self, nh_error *err) {
    size_t bytes = 0;
    while (self->next_run < self->runs->count && (self->count < 2 || bytes < self->task->state_limit)) {
        NH_GROW(self->task->host->task_budget, self->cursors, self->capacity, self->count + 1, err);
        cursor *at = &self->cursors[self->count++];
        *at = (cursor){.run = self->next_run++};
        NH_TRY(refill(self, at, err));
        if (at->key)
            bytes += cursor_bytes(self, at);
        else
            nh_free(self->cursors[--self->count].window);
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE contender contender_of(const cursor *cursors, size_t index) {
    return (contender){cursors[index].key ? nh_sort_key_word(*cursors[index].key) : UINT64_MAX, index};
}

/* For cursors whose first words are equal. Zeros follow each key and none is a prefix of another, so whole words do. */
static bool wins_tie(const cursor *cursors, size_t a, size_t b) {
    const nh_slice *left = cursors[a].key, *right = cursors[b].key;
    if (!left || !right)
        return left != NULL;
    for (size_t i = sizeof(uint64_t); i < left->size; i += sizeof(uint64_t)) {
        uint64_t left_word = nh_load64(left->data + i), right_word = nh_load64(right->data + i);
        if (left_word != right_word)
            return __builtin_bswap64(left_word) < __builtin_bswap64(right_word);
    }
    return a < b;
}

static NH_ALWAYS_INLINE bool wins(const cursor *cursors, contender a, contender b) {
    return NH_LIKELY(a.word != b.word) ? a.word < b.word : wins_tie(cursors, a.cursor, b.cursor);
}

/* Node i has children 2i and 2i + 1, and those from `count` on are the cursors. Each keeps the loser of its match. */
static contender play_all(const merger *self, contender *losers, size_t node) {
    if (node >= self->count)
        return contender_of(self->cursors, node - self->count);
    contender left = play_all(self, losers, 2 * node), right = play_all(self, losers, 2 * node + 1);
    bool left_wins = wins(self->cursors, left, right);
    losers[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

/* After the winner's cursor has moved. Masks do the swap, since a branch on the outcome could not be predicted. */
static NH_ALWAYS_INLINE contender replay(const cursor *cursors, size_t count, contender *losers, size_t moved) {
    contender best = contender_of(cursors, moved);
    for (size_t node = (count + moved) / 2; node > 0; node /= 2) {
        contender other = losers[node];
        uint64_t swap = 0 - (uint64_t)wins(cursors, other, best);
        uint64_t words = (other.word ^ best.word) & swap, indexes = (other.cursor ^ best.cursor) & swap;
        losers[node] = (contender){other.word ^ words, other.cursor ^ indexes};
        best = (contender){best.word ^ words, best.cursor ^ indexes};
    }
    return best;
}

typedef struct {
    contender *losers;
    size_t winner;
    nh_pick *picks;
    nh_vector *sources; /* For each column, that of each cursor's chunk. */
} tournament;

/* Whether a key plainly equals the one before it, and so wins as that did. */
static NH_ALWAYS_INLINE bool is_short_repeat(const nh_slice *key) {
    return nh_load64(key[0].data) == nh_load64(key[-1].data) && key->size <= sizeof(uint64_t);
}

/* The other cursors push this one's keys out of the nearest cache before its turn comes again. */
static NH_ALWAYS_INLINE void prefetch_next_keys(const cursor *at) {
    if (at->key + 1 < at->keys_end) {
        __builtin_prefetch(at->key[1].data);
        __builtin_prefetch(at->key + 4); /* The next cache line of them; at worst, the keys' bytes. */
    }
}

/* Stops early when the winner's chunk is used up, since picks point into it. */
static nh_status pick_rows(const merger *self, tournament *game, size_t most, size_t *picked, nh_error *err) {
    cursor *cursors = self->cursors;
    size_t winner = game->winner, cursor_count = self->count, count = 0;
    while (count < most) {
        cursor *at = &cursors[winner];
        game->picks[count++] = (nh_pick){(uint32_t)winner, at->row++};
        if (NH_UNLIKELY(++at->key == at->keys_end)) {
            while (at->key == at->keys_end && !leaves_chunk(at))
                NH_TRY(load_window(self, at, err));
            if (at->key == at->keys_end)
                break;
        } else if (is_short_repeat(at->key)) {
            continue;
        }
        prefetch_next_keys(at);
        winner = replay(cursors, cursor_count, game->losers, winner).cursor;
    }
    game->winner = winner;
    *picked = count;
    return NH_OK;
}

/* A cursor that has ended lends an empty column, so that no source points into a chunk that is gone. */
static void set_sources(const merger *self, tournament *game, size_t index, const nh_vector *empty_columns) {
    const nh_chunk *chunk = self->cursors[index].chunk;
    const nh_vector *columns = chunk ? nh_chunk_batch(chunk)->columns : empty_columns;
    for (size_t i = 0; i < self->spec->columns.count; i++)
        game->sources[i * self->count + index] = columns[i];
}

static nh_status push_picked(const merger *self, const tournament *game, size_t count, nh_consumer *out,
                             nh_error *err) {
    nh_arena *scratch = &self->task->scratch;
    nh_arena_mark mark = nh_arena_here(scratch);
    nh_batch batch;
    NH_TRY(nh_batch_new(scratch, self->spec->columns.count, count, &batch, err));
    for (size_t i = 0; i < batch.column_count; i++)
        NH_TRY(nh_vector_interleave(scratch, game->sources + i * self->count, self->count, game->picks, count,
                                    &batch.columns[i], err));
    NH_TRY(nh_push(self->task, out, &batch, err));
    nh_arena_rewind(scratch, mark);
    return NH_OK;
}

static nh_status merge_cursors(const merger *self, nh_consumer *out, nh_error *err) {
    if (self->count == 0)
        return NH_OK;
    nh_arena *scratch = &self->task->scratch;
    nh_arena_mark mark = nh_arena_here(scratch);
    nh_columns columns = self->spec->columns;
    size_t batch_rows = self->task->spec->batch_rows;
    tournament game;
    nh_vector *empty_columns;
    NH_TAKE(scratch, game.losers, self->count, err);
    NH_TAKE(scratch, game.picks, batch_rows, err);
    NH_TAKE(scratch, game.sources, columns.count * self->count, err);
    NH_TAKE(scratch, empty_columns, columns.count, err);
    for (size_t i = 0; i < columns.count; i++)
        NH_TRY(nh_vector_new(scratch, columns.items[i].type, 0, &empty_columns[i], err));
    for (size_t i = 0; i < self->count; i++)
        set_sources(self, &game, i, empty_columns);
    game.winner = play_all(self, game.losers, 1).cursor;

    for (uint64_t wanted = self->spec->limit; wanted > 0 && self->cursors[game.winner].key && !out->satisfied;) {
        size_t count;
        NH_TRY(pick_rows(self, &game, nh_min(wanted, batch_rows), &count, err));
        NH_TRY(push_picked(self, &game, count, out, err));
        wanted -= count;
        cursor *at = &self->cursors[game.winner];
        if (at->key && at->key == at->keys_end) {
            NH_TRY(refill(self, at, err));
            set_sources(self, &game, game.winner, empty_columns);
            game.winner = replay(self->cursors, self->count, game.losers, game.winner).cursor;
        }
    }
    nh_arena_rewind(scratch, mark);
    return NH_OK;
}

/* Merges the open cursors, and then each later group of runs, into a partition of its own. */
static nh_status merge_groups(merger *self, nh_chunk_sink *sink, nh_error *err) {
    while (self->count > 0) {
        NH_TRY(merge_cursors(self, &sink->consumer, err));
        NH_TRY(nh_chunk_writer_flush(&sink->writer, err));
        sink->writer.partition++;
        close_cursors(self);
        NH_TRY(open_cursors(self, err));
    }
    return NH_OK;
}

/* Either merges all the runs into `out`, or leaves fewer and longer ones in a new spool, which the caller frees. */
static nh_status merge_pass(merger *self, nh_consumer *out, nh_spool **longer, size_t *longer_count, nh_error *err) {
    NH_TRY(open_cursors(self, err));
    if (self->next_run == self->runs->count)
        return merge_cursors(self, out, err);
    nh_chunk_sink sink;
    NH_TRY(nh_spool_new(NULL, longer, err));
    NH_TRY(nh_chunk_sink_open(self->task, self->spec->columns, *longer, &sink, err));
    nh_status status = merge_groups(self, &sink, err);
    nh_chunk_writer_free(&sink.writer);
    self->task->report->counters.spilled_bytes += nh_spool_spilled_bytes(*longer);
    *longer_count = sink.writer.partition;
    return status;
}

nh_status nh_merge_runs(nh_task *task, const nh_sort_spec *spec, const nh_runs *runs, nh_consumer *out, nh_error *err) {
    nh_runs current = *runs;
    nh_spool *previous = NULL;
    nh_status status;
    do {
        merger self = {.task = task, .spec = spec, .runs = &current};
        nh_spool *longer = NULL;
        size_t longer_count = 0;
        status = merge_pass(&self, out, &longer, &longer_count, err);
        close_cursors(&self);
        nh_free(self.cursors);
        nh_spool_free(previous);
        previous = longer;
        current = nh_spooled_runs(longer, longer_count);
    } while (status == NH_OK && previous);
    nh_spool_free(previous);
    return status;
}

static size_t count_spooled(const nh_runs *runs, size_t run) { return nh_spool_chunk_count(runs->source, run); }

static nh_status read_spooled(const nh_runs *runs, nh_task *task, size_t run, size_t index, nh_chunk **out,
                              nh_error *err) {
    return nh_spool_read(runs->source, run, index, task->host->task_budget, out, err);
}

nh_runs nh_spooled_runs(const nh_spool *spool, size_t count) {
    return (nh_runs){.count = count, .chunk_count = count_spooled, .read = read_spooled, .source = spool};
}
