/* origin.c: which column df.col means where a self-join has made several copies of it. The copy that came through df
 * is meant; if several did, the one for which df itself was the join's input. */
#include "query/bind/scope.h"

typedef enum { EXCLUDED, POSSIBLE, THROUGH_FRAME, FROM_FRAME } likelihood;

static nh_status builds_on(nh_binder *b, const nh_relation *relation, const nh_relation *frame, bool *out) {
    const nh_relation **found = NULL;
    size_t count = 0;
    nh_map seen = {0};
    NH_PUSH(&b->scratch, found, count, relation, b->err);
    *out = false;
    for (size_t i = 0; i < count && !*out; i++) {
        const nh_relation *next = found[i];
        *out = next == frame;
        if (!next || next->depth <= frame->depth || nh_map_get(&seen, (uintptr_t)next))
            continue;
        NH_TRY(nh_map_put(&b->scratch, &seen, (uintptr_t)next, next, b->err));
        NH_PUSH(&b->scratch, found, count, next->input, b->err);
        NH_PUSH(&b->scratch, found, count, next->other, b->err);
    }
    return NH_OK;
}

static bool is_frame(const nh_relation *side, const nh_relation *frame) {
    while (side != frame && (side->kind == NH_RELATION_BROADCAST || side->kind == NH_RELATION_CACHE ||
                             side->kind == NH_RELATION_DISK_CACHE))
        side = side->input;
    return side == frame;
}

/* `start` is the route that the column already had in the frame. */
static nh_status judge(nh_binder *b, const nh_turn *route, const nh_relation *frame, const nh_turn *start,
                       likelihood *out) {
    const nh_turn *first = NULL, *turn = route;
    for (; turn && turn != start; turn = turn->earlier)
        first = turn;
    *out = turn == start ? FROM_FRAME : POSSIBLE;
    if (turn != start || !first)
        return NH_OK;
    for (turn = route; turn != start; turn = turn->earlier)
        if (is_frame(turn->taken, frame))
            return NH_OK;
    bool through_taken, through_other;
    NH_TRY(builds_on(b, first->taken, frame, &through_taken));
    NH_TRY(builds_on(b, first->other, frame, &through_other));
    *out = through_taken ? THROUGH_FRAME : through_other ? EXCLUDED : POSSIBLE;
    return NH_OK;
}

nh_status nh_scope_find_copy(nh_binder *b, const nh_scope *scope, const nh_relation *frame, const nh_attribute *wanted,
                             nh_match *out) {
    nh_pattern pattern = {.name = nh_attribute_name(wanted), .identity = wanted->identity, .route = wanted->route};
    NH_TRY(nh_scope_find(b, scope, pattern, out));
    if (out->attribute)
        return NH_OK;
    likelihood best = EXCLUDED;
    const nh_scope *best_part = NULL;
    for (const nh_scope *part = scope; part; part = part->concealed) {
        for (size_t i = 0; i < part->count; i++) {
            const nh_attribute *copy = part->items[i];
            likelihood rank = EXCLUDED;
            if (copy->identity == wanted->identity && copy->name_hash == wanted->name_hash)
                NH_TRY(judge(b, copy->route, frame, wanted->route, &rank));
            if (rank == best && part == best_part)
                out->ambiguous |= copy->route != out->attribute->route;
            if (rank <= best)
                continue;
            *out = (nh_match){.attribute = copy};
            best = rank;
            best_part = part;
        }
    }
    return NH_OK;
}
