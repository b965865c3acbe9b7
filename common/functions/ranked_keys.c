/* ranked_keys.c: a treap whose priorities are hashes of the nodes' numbers. Node 0 stands for none, and a node stays
 * when its weight falls to zero. */
#include "functions/ranked_keys.h"

typedef struct {
    uint64_t key;
    uint64_t weight, total; /* The total is of its subtree. */
    uint32_t children[2];
} node;

/* Returns the subtree's new root. Node `spare` is used if the key is new. */
static uint32_t add_below(node *nodes, uint32_t top, uint32_t spare, uint64_t key, uint64_t weight) {
    if (top == 0) {
        nodes[spare] = (node){key, weight, weight, {0}};
        return spare;
    }
    node *parent = &nodes[top];
    parent->total += weight;
    if (key == parent->key) {
        parent->weight += weight;
        return top;
    }
    bool side = key > parent->key;
    uint32_t below = parent->children[side] = add_below(nodes, parent->children[side], spare, key, weight);
    if (below != spare || nh_hash_pair(below, 0) <= nh_hash_pair(top, 0))
        return top;
    node *child = &nodes[below];
    parent->children[side] = child->children[!side];
    child->children[!side] = top;
    child->total = parent->total;
    parent->total = parent->weight + nodes[parent->children[0]].total + nodes[parent->children[1]].total;
    return below;
}

nh_status nh_ranked_add(nh_ranked_keys *keys, nh_arena *heap, uint64_t key, int64_t weight, nh_error *err) {
    nh_pile *pile = &keys->nodes;
    NH_TRY(nh_pile_append(pile, heap, sizeof(node), (node[2]){0}, pile->count == 0 ? 2 : 1, err));
    if (weight > 0 && nh_ranked_total(keys) + (uint64_t)weight > INT64_MAX)
        return nh_fail(err, "ARITHMETIC_OVERFLOW", "the frequencies of a percentile overflow bigint");
    node *nodes = (node *)pile->items;
    keys->root = add_below(nodes, keys->root, pile->count - 1, key, (uint64_t)weight);
    pile->count -= nodes[pile->count - 1].weight == 0;
    return NH_OK;
}

uint64_t nh_ranked_total(const nh_ranked_keys *keys) {
    return keys->root ? ((const node *)keys->nodes.items)[keys->root].total : 0;
}

uint64_t nh_ranked_at(const nh_ranked_keys *keys, uint64_t position) {
    const node *nodes = (const node *)keys->nodes.items, *at = &nodes[keys->root];
    for (position = nh_min(position, at->total - 1);;) {
        uint64_t before = nodes[at->children[0]].total;
        if (position >= before && position - before < at->weight)
            return at->key;
        bool side = position >= before;
        position -= side ? before + at->weight : 0;
        at = &nodes[at->children[side]];
    }
}

static nh_status add_rows(nh_call *call, const nh_states *states, int64_t sign, nh_error *err) {
    uint64_t *keys;
    NH_TRY(nh_quantile_keys(call->scratch, call->args, &keys, err));
    for (size_t row = 0; row < call->count; row++) {
        int64_t weight;
        NH_TRY(nh_quantile_weight(call, row, &weight, err));
        if (weight > 0)
            NH_TRY(nh_ranked_add(nh_state_at(states, row), states->heap, keys[row], sign * weight, err));
    }
    return NH_OK;
}

nh_status nh_ranked_update(nh_call *call, const nh_states *states, nh_error *err) {
    return add_rows(call, states, 1, err);
}
nh_status nh_ranked_remove(nh_call *call, const nh_states *states, nh_error *err) {
    return add_rows(call, states, -1, err);
}
