/* natives.c: see natives.h. */
#include "session/natives.h"
#include "base/install.h"
#include "plan/dag.h"
#include "plan/guests.h"

struct nh_native_entry {
    const nh_native *native;
    nh_native_entry *next;
};

const nh_native *nh_natives_find(const nh_natives *natives, const char *name) {
    for (const nh_native_entry *entry = natives->newest; entry; entry = entry->next)
        if (strcmp(entry->native->name, name) == 0)
            return entry->native;
    return NULL;
}

static nh_status bind_function(const nh_user_code *code, const nh_user_function *function, nh_arena *arena NH_UNUSED,
                               nh_binding *binding, nh_error *err) {
    const nh_native *native = nh_natives_find((const nh_natives *)code, function->name);
    assert(native);
    return nh_native_bind(native, function, binding, err);
}

static nh_status open_guest(const nh_user_code *code, const atomic_bool *cancelled, nh_guest **out, nh_error *err) {
    nh_guest_host *guests = ((const nh_natives *)code)->guests;
    return guests->open(guests, cancelled, out, err);
}

nh_status nh_natives_new(nh_natives **out, nh_error *err) {
    *out = nh_allocate_zeroed(NULL, sizeof **out);
    NH_TRY(nh_check_allocated(*out, err));
    (*out)->code = (nh_user_code){bind_function, open_guest};
    return NH_OK;
}

void nh_natives_free(nh_natives *natives) {
    for (nh_native_entry *entry = natives ? natives->newest : NULL, *next; entry; entry = next) {
        next = entry->next;
        nh_free(entry);
    }
    nh_free(natives);
}

nh_status nh_natives_add(nh_natives *natives, const nh_native *native, nh_error *err) {
    const nh_native *known = nh_natives_find(natives, native->name);
    if (known == native)
        return NH_OK;
    if (known)
        return nh_fail(err, "ROUTINE_ALREADY_EXISTS", "the session has another function named \"%s\"", native->name);
    nh_native_entry *entry = nh_allocate(NULL, sizeof *entry);
    NH_TRY(nh_check_allocated(entry, err));
    *entry = (nh_native_entry){native, natives->newest};
    natives->newest = entry;
    return NH_OK;
}

typedef struct {
    const nh_natives *natives;
    const char *path;
} library_search;

static nh_status note_function(nh_planner *planner NH_UNUSED, void *context, const nh_expr **expr, nh_error *err) {
    library_search *search = context;
    if ((*expr)->kind != NH_EXPR_USER)
        return NH_OK;
    const char *name = (*expr)->user.name;
    const char *path = nh_shared_object_of(nh_natives_find(search->natives, name));
    if (!path)
        return nh_fail(err, "CANNOT_SHIP_FUNCTION",
                       "function \"%s\" is linked into this program, so it cannot be sent to other processes; run the "
                       "job with `nhctl submit`, or without NH_WORKERS and NH_COORDINATOR",
                       name);
    if (search->path && search->path != path)
        return nh_fail(err, "CANNOT_SHIP_FUNCTION",
                       "a job's functions must be in one shared object, not \"%s\" and \"%s\"", search->path, path);
    search->path = path;
    return NH_OK;
}

static nh_status search_expr(nh_planner *planner, void *context, const nh_expr **expr, nh_error *err) {
    return nh_expr_rewrite(planner, expr, note_function, context, err);
}

static nh_status search_plan(nh_planner *planner, const nh_plan *plan, library_search *search, nh_error *err) {
    for (size_t i = 0; i < plan->input_count; i++)
        NH_TRY(search_plan(planner, plan->inputs[i], search, err));
    return nh_plan_map_exprs(planner, plan, search_expr, search, &plan, err);
}

nh_status nh_natives_read_library(const nh_natives *natives, nh_planner *planner, const nh_plan *plan, nh_bytes *out,
                                  nh_error *err) {
    library_search search = {.natives = natives};
    if (natives->newest)
        NH_TRY(search_plan(planner, plan, &search, err));
    return search.path ? nh_read_file(search.path, out, err) : NH_OK;
}

/* Only counts, until there is an array. */
static void list_guest(void *context, uint64_t guest) {
    nh_guest_use *use = context;
    if (use->functions)
        use->functions[use->count] = guest;
    use->count++;
}

nh_status nh_find_guest_use(nh_arena *arena, const nh_plan *const *roots, size_t root_count, nh_guest_use *out,
                            nh_error *err) {
    nh_dag dag;
    nh_guest_use counted = {0};
    NH_TRY(nh_dag_list(arena, roots, root_count, &dag, err));
    for (size_t i = 0; i < dag.count; i++)
        nh_visit_guests(dag.nodes[i]->plan, list_guest, &counted);
    *out = (nh_guest_use){0};
    NH_TAKE(arena, out->functions, counted.count, err);
    for (size_t i = 0; counted.count > 0 && i < dag.count; i++) {
        const nh_plan *node = dag.nodes[i]->plan;
        nh_visit_guests(node, list_guest, out);
        out->types_may_widen |= node->kind == NH_PLAN_SCAN && node->scan.dataset.provisional;
    }
    return NH_OK;
}
