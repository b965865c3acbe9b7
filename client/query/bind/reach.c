/* reach.c: finds all that some relations lead to, whether they are bound yet or not. It does not recurse, so any
 * thread's stack will do. */
#include "query/bind/scope.h"

typedef struct {
    nh_arena *arena;
    nh_relations relations; /* Like the terms, these may be NULL and may repeat. */
    const nh_term **terms;
    size_t term_count;
    nh_error *err;
} walk;

static nh_status add_relation(walk *self, const nh_relation *relation) {
    NH_PUSH(self->arena, self->relations.items, self->relations.count, relation, self->err);
    return NH_OK;
}

static nh_status add_terms(walk *self, nh_terms terms) {
    for (size_t i = 0; i < terms.count; i++)
        NH_PUSH(self->arena, self->terms, self->term_count, terms.items[i], self->err);
    return NH_OK;
}

static nh_status follow_term(walk *self, const nh_term *term) {
    NH_TRY(add_terms(self, term->args));
    switch (term->kind) {
    case NH_TERM_COLUMN:
    case NH_TERM_STAR: return add_relation(self, term->origin);
    case NH_TERM_SCALAR_QUERY:
    case NH_TERM_EXISTS:
    case NH_TERM_IN_QUERY: return add_relation(self, term->query);
    case NH_TERM_WINDOW:
        NH_TRY(add_terms(self, (nh_terms){&term->window->start.offset, 1}));
        return add_terms(self, (nh_terms){&term->window->end.offset, 1});
    default: return NH_OK;
    }
}

static nh_status follow_relation(walk *self, const nh_binder *binder, const nh_relation *relation) {
    NH_TRY(add_relation(self, relation->input));
    NH_TRY(add_relation(self, relation->other));
    NH_TRY(add_terms(self, relation->terms));
    NH_TRY(add_terms(self, relation->keys));
    switch (relation->kind) {
    case NH_RELATION_TABLE:
        return add_relation(self,
                            relation->cte.definition ? relation->cte.definition : nh_view_found(binder, relation));
    case NH_RELATION_PIVOT:
        NH_TRY(add_terms(self, (nh_terms){&relation->pivot.column, 1}));
        return add_terms(self, relation->pivot.values);
    default: return NH_OK;
    }
}

nh_status nh_binder_reach(const nh_binder *binder, nh_relations roots, nh_arena *arena, nh_map *out, nh_error *err) {
    walk self = {.arena = arena, .relations = roots, .err = err};
    *out = (nh_map){0};
    for (size_t relations_done = 0, terms_done = 0;
         relations_done < self.relations.count || terms_done < self.term_count;) {
        bool is_term = terms_done < self.term_count;
        const void *next = is_term ? (const void *)self.terms[terms_done++] : self.relations.items[relations_done++];
        if (!next || nh_map_get(out, (uintptr_t)next))
            continue;
        NH_TRY(nh_map_put(arena, out, (uintptr_t)next, next, err));
        NH_TRY(is_term ? follow_term(&self, next) : follow_relation(&self, binder, next));
    }
    return NH_OK;
}
