/* sliding.c: takes at once as many frames as start near each other and end so too. What they cover becomes
 * a short sequence of states: one for each row near their ends and, for the middle that they all share, one made from
 * the tree. Each frame is then a suffix of the sequence up to some pivot, joined to a prefix of what follows it. */
#include "worker/window/sliding.h"

/* The tree. Nodes lie in order: that of the `span` leaves from `leaf` on is number 2 * leaf + span - 1. */

static size_t leaf_rows(const nh_folder *folder) { return folder->task->spec->batch_rows / 2 + 1; }
static uint32_t node_of(size_t leaf, size_t span) { return (uint32_t)(2 * leaf + span - 1); }

static nh_status plant_tree(const nh_folder *folder, nh_state_tree *tree, nh_error *err) {
    const nh_row_store *store = folder->store;
    if (tree->known && tree->first == store->first)
        return NH_OK;
    size_t node_count = 2 * ((size_t)(store->end - store->first) / leaf_rows(folder));
    nh_arena_reset(&tree->heap);
    tree->first = store->first;
    NH_NEW(&tree->heap, tree->known, node_count, err);
    return nh_folder_new_states(folder, &tree->heap, node_count, node_count, &tree->nodes, err);
}

static nh_status compute_node(nh_folder *folder, nh_state_tree *tree, size_t leaf, size_t span, nh_error *err) {
    uint32_t node = node_of(leaf, span);
    if (tree->known[node])
        return NH_OK;
    tree->known[node] = true;
    nh_state_array state = nh_states_from(folder, tree->nodes, node);
    if (span == 1) {
        int64_t start = tree->first + (int64_t)(leaf * leaf_rows(folder)), end = start + (int64_t)leaf_rows(folder);
        return nh_fold_ranges(folder, (nh_row_ranges){&start, &end}, 1, state, err);
    }
    size_t half = span / 2;
    NH_TRY(compute_node(folder, tree, leaf, half, err));
    NH_TRY(compute_node(folder, tree, leaf + half, half, err));
    return nh_fold_states(folder, tree->nodes, (uint32_t[]){node_of(leaf, half), node_of(leaf + half, half)}, 2, state,
                          err);
}

/* Adds to a state the leaves [leaf, end). */
static nh_status fold_leaves(nh_folder *folder, nh_state_tree *tree, size_t leaf, size_t end, nh_state_array into,
                             nh_error *err) {
    NH_TRY(plant_tree(folder, tree, err));
    for (size_t span; leaf < end; leaf += span) {
        for (span = 1; leaf % (2 * span) == 0 && leaf + 2 * span <= end;)
            span *= 2;
        NH_TRY(compute_node(folder, tree, leaf, span, err));
        NH_TRY(nh_fold_states(folder, tree->nodes, &(uint32_t){node_of(leaf, span)}, 1, into, err));
    }
    return NH_OK;
}

/* The sequence: its `length` states, then an empty one, then those that the pairs make. */

typedef struct {
    nh_state_array states;
    uint32_t length;
    int64_t start_shift, end_shift; /* Taken from a frame's ends, they give its places in the sequence. */
} sequence;

static nh_status make_sequence(nh_folder *folder, nh_state_tree *tree, nh_arena *heap, nh_row_ranges frames,
                               size_t count, sequence *out, nh_error *err) {
    int64_t base = folder->store->first, leaf = (int64_t)leaf_rows(folder);
    int64_t first = frames.starts[0], end = frames.ends[count - 1];
    int64_t first_leaf = (frames.starts[count - 1] - base + leaf - 1) / leaf, end_leaf = (frames.ends[0] - base) / leaf;
    bool has_middle = first_leaf < end_leaf;
    size_t head = (size_t)((has_middle ? base + first_leaf * leaf : end) - first);
    size_t tail = has_middle ? (size_t)(end - base - end_leaf * leaf) : 0, length = head + has_middle + tail;
    *out = (sequence){.length = (uint32_t)length, .start_shift = first, .end_shift = end - (int64_t)length};
    NH_TRY(nh_folder_new_states(folder, heap, 3 * length + 1 + count, length + 1, &out->states, err));
    NH_TRY(nh_fold_each_row(folder, first, head, out->states, err));
    if (!has_middle)
        return NH_OK;
    NH_TRY(fold_leaves(folder, tree, first_leaf, end_leaf, nh_states_from(folder, out->states, head), err));
    return nh_fold_each_row(folder, end - (int64_t)tail, tail, nh_states_from(folder, out->states, head + 1), err);
}

typedef struct {
    nh_state_pair *pairs;
    uint32_t count, first_state;
} pair_list;

static NH_ALWAYS_INLINE uint32_t join(pair_list *list, uint32_t earlier, uint32_t later) {
    list->pairs[list->count] = (nh_state_pair){earlier, later};
    return list->first_state + list->count++;
}

/* Says which state will hold each frame, and returns how many pairs that takes. Frames with one start, as in a running
 * total, are added up from left to right. */
static size_t plan_pairs(sequence along, nh_row_ranges frames, size_t count, nh_state_pair *pairs, uint32_t *suffixes,
                         uint32_t *answers) {
    pair_list list = {pairs, 0, along.length + 1};
    uint32_t pivot = 0, reached = 0, prefix = 0; /* The prefix is the state of [pivot, reached). */
    for (size_t i = 0; i < count; i++) {
        uint32_t start = (uint32_t)(frames.starts[i] - along.start_shift);
        uint32_t end = (uint32_t)(frames.ends[i] - along.end_shift);
        if (start >= reached) {
            pivot = reached = start;
        } else if (start > pivot) {
            suffixes[reached - 1] = reached - 1;
            for (uint32_t place = reached - 1; place-- > start;)
                suffixes[place] = join(&list, place, suffixes[place + 1]);
            pivot = reached;
        }
        for (; reached < end; reached++)
            prefix = reached == pivot ? reached : join(&list, prefix, reached);
        if (start == pivot)
            answers[i] = start == end ? along.length : prefix;
        else
            answers[i] = reached == pivot ? suffixes[start] : join(&list, suffixes[start], prefix);
    }
    return list.count;
}

static nh_status slide_nearby(nh_folder *folder, nh_state_tree *tree, nh_arena *heap, nh_row_ranges frames,
                              size_t count, nh_builder *results, nh_error *err) {
    sequence along;
    nh_state_pair *pairs;
    uint32_t *suffixes, *answers;
    nh_arena_reset(heap);
    NH_TRY(make_sequence(folder, tree, heap, frames, count, &along, err));
    NH_TAKE(heap, pairs, 2 * (size_t)along.length + count, err);
    NH_TAKE(heap, suffixes, along.length, err);
    NH_TAKE(heap, answers, count, err);
    size_t pair_count = plan_pairs(along, frames, count, pairs, suffixes, answers);
    NH_TRY(nh_combine_states(folder, along.states, along.length + 1, pairs, pair_count, err));
    return nh_append_results(folder, along.states, answers, count, results, err);
}

nh_status nh_slide(nh_folder *folder, nh_state_tree *tree, nh_arena *heap, nh_row_ranges frames, size_t count,
                   nh_builder *results, nh_error *err) {
    int64_t reach = 2 * (int64_t)folder->task->spec->batch_rows;
    for (size_t first = 0, end = 0; first < count; first = end) {
        nh_row_ranges nearby = {frames.starts + first, frames.ends + first};
        while (end < count && frames.starts[end] - *nearby.starts <= reach && frames.ends[end] - *nearby.ends <= reach)
            end++;
        NH_TRY(slide_nearby(folder, tree, heap, nearby, end - first, results, err));
    }
    return NH_OK;
}
