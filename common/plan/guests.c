#include "plan/guests.h"

typedef struct {
    nh_guest_visitor *visit;
    void *context;
} guest_search;

static void search_expr(void *context, const nh_expr *expr) {
    const guest_search *search = context;
    if (expr->kind == NH_EXPR_USER && expr->user.guest)
        search->visit(search->context, expr->user.guest);
    for (size_t i = 0; expr->flags & NH_VOLATILE && i < expr->arg_count; i++)
        search_expr(context, expr->args[i]);
}

void nh_visit_guests(const nh_plan *node, nh_guest_visitor *visit, void *context) {
    if (node->kind == NH_PLAN_TRANSFORM)
        visit(context, node->transform.guest);
    nh_visit_exprs(node, search_expr, &(guest_search){visit, context});
}

static void note_found(void *found, NH_UNUSED uint64_t guest) { *(bool *)found = true; }

bool nh_step_has_guest(const nh_plan *node) {
    bool found = false;
    nh_visit_guests(node, note_found, &found);
    return found;
}

bool nh_expr_is_repeatable(const nh_expr *expr) {
    if (!(expr->flags & NH_VOLATILE))
        return true;
    bool is_repeatable = expr->kind == NH_EXPR_USER
                             ? expr->user.guest != 0
                             : expr->kind != NH_EXPR_CALL || !(expr->binding.flags & NH_VOLATILE);
    for (size_t i = 0; is_repeatable && i < expr->arg_count; i++)
        is_repeatable = nh_expr_is_repeatable(expr->args[i]);
    return is_repeatable;
}
