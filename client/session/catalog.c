/* catalog.c: see catalog.h. */
#include "session/catalog.h"
#include "session/engine_state.h"
#include <fnmatch.h>

#define GLOBAL_DATABASE "global_temp"

static nh_status split_pattern(nh_arena *arena, const char *pattern, nh_names *out, nh_error *err) {
    const char **choices = NULL;
    size_t count = 0;
    char *rest = nh_arena_printf(arena, "%s", pattern ? pattern : "*");
    NH_TRY(nh_check_allocated(rest, err));
    for (char *choice; (choice = strsep(&rest, "|"));) {
        for (size_t length = strlen(choice); length > 0 && choice[length - 1] == ' '; length--)
            choice[length - 1] = '\0';
        NH_PUSH(arena, choices, count, choice + strspn(choice, " "), err);
    }
    *out = (nh_names){choices, count};
    return NH_OK;
}

static bool matches(nh_names choices, const char *name) {
    for (size_t i = 0; i < choices.count; i++)
        if (fnmatch(choices.items[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

nh_status nh_engine_list_databases(nh_engine *engine, const char *pattern, nh_arena *arena, nh_catalog_entries *out,
                                   nh_error *err) {
    nh_names choices;
    nh_catalog_entries all;
    NH_TRY(split_pattern(arena, pattern, &choices, err));
    NH_TRY(nh_tables_list_databases(engine->tables, arena, &all, err));
    *out = (nh_catalog_entries){.items = all.items};
    for (size_t i = 0; i < all.count; i++)
        if (matches(choices, all.items[i].name))
            out->items[out->count++] = all.items[i];
    return NH_OK;
}

static nh_status add_tables(nh_engine *engine, nh_names name, nh_names choices, nh_arena *arena, nh_listed_tables *out,
                            nh_error *err) {
    nh_catalog_entry database;
    nh_catalog_entries tables;
    NH_TRY(name.count > 0 ? nh_tables_find_database(engine->tables, arena, name, &database, err)
                          : nh_tables_current_database(engine->tables, arena, &database.name, err));
    NH_TRY(nh_tables_list(engine->tables, arena, database.name, &tables, err));
    for (size_t i = 0; i < tables.count; i++)
        if (matches(choices, tables.items[i].name))
            NH_PUSH(arena, out->items, out->count, ((nh_listed_table){tables.items[i], database.name, false}), err);
    return NH_OK;
}

static nh_status add_views(nh_engine *engine, bool global, nh_names choices, nh_arena *arena, nh_listed_tables *out,
                           nh_error *err) {
    nh_names names;
    NH_TRY(nh_views_list(&engine->views, global, arena, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        nh_listed_table view = {{.name = names.items[i], .is_view = true}, global ? GLOBAL_DATABASE : "", true};
        if (matches(choices, view.entry.name))
            NH_PUSH(arena, out->items, out->count, view, err);
    }
    return NH_OK;
}

nh_status nh_engine_list_tables(nh_engine *engine, nh_names database, const char *pattern, nh_arena *arena,
                                nh_listed_tables *out, nh_error *err) {
    nh_names choices;
    *out = (nh_listed_tables){0};
    NH_TRY(split_pattern(arena, pattern, &choices, err));
    if (database.count == 1 && strcasecmp(database.items[0], GLOBAL_DATABASE) == 0)
        NH_TRY(add_views(engine, true, choices, arena, out, err));
    else
        NH_TRY(add_tables(engine, database, choices, arena, out, err));
    return add_views(engine, false, choices, arena, out, err);
}

const nh_table *nh_engine_table_of(const nh_engine *engine, const nh_relation *relation) {
    const nh_relation *found = nh_view_found(engine->binder, relation);
    return found && found->kind == NH_RELATION_STORED ? found->stored->table : NULL;
}
