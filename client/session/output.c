/* output.c: see output.h. */
#include "session/output.h"
#include "base/text.h"
#include "formats/folder_keys.h"
#include "formats/options.h"
#include "formats/streams/pipes.h"
#include "formats/urls.h"
#include "session/console.h"
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

static nh_status refuse_names(const char *list, nh_error *err) {
    return nh_fail(err, "INVALID_OPTION", "partitionBy must list columns with commas between them, not \"%s\"", list);
}

/* Reads a name, and leaves *at at the comma or the end that follows it. `out` has room for the whole list. */
static bool read_name(const char **at, char *out) {
    const char *text = *at + strspn(*at, " ");
    size_t size = 0;
    if (*text == '`') {
        for (text++; *text && (*text != '`' || text[1] == '`'); text += *text == '`' ? 2 : 1)
            out[size++] = *text;
        if (!*text++)
            return false;
    } else {
        for (size = strcspn(text, ","); size > 0 && text[size - 1] == ' ';)
            size--;
        memcpy(out, text, size);
        text += size;
    }
    out[size] = '\0';
    *at = text + strspn(text, " ");
    return size > 0 && (**at == ',' || !**at);
}

static nh_status find_key(nh_columns columns, const char *name, size_t *out, nh_error *err) {
    nh_nearest nearest = {.wanted = name};
    *out = NH_NOT_FOUND;
    for (size_t i = 0; i < columns.count; i++) {
        nh_nearest_offer(&nearest, columns.items[i].name);
        if (!nh_names_equal(columns.items[i].name, name))
            continue;
        if (*out != NH_NOT_FOUND)
            return nh_fail(err, "COLUMN_ALREADY_EXISTS", "partitionBy names \"%s\", and two columns are called that",
                           name);
        *out = i;
    }
    if (*out != NH_NOT_FOUND)
        return NH_OK;
    if (nearest.best)
        return nh_fail(err, "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                       "partitionBy names \"%s\", which is not a column; did you mean \"%s\"?", name, nearest.best);
    return nh_fail(err, "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", "partitionBy names \"%s\", which is not a column",
                   name);
}

nh_status nh_find_output_keys(nh_arena *arena, nh_columns columns, const char *list, nh_output_keys *out,
                              nh_error *err) {
    char *name;
    *out = (nh_output_keys){0};
    NH_NEW(arena, out->is_key, columns.count, err);
    if (!list)
        return NH_OK;
    NH_TAKE(arena, name, strlen(list) + 1, err);
    for (const char *at = list;; at++) {
        size_t position;
        if (!read_name(&at, name))
            return refuse_names(list, err);
        NH_TRY(find_key(columns, name, &position, err));
        if (out->is_key[position])
            return nh_fail(err, "COLUMN_ALREADY_EXISTS", "partitionBy names \"%s\" twice", name);
        out->is_key[position] = true;
        NH_PUSH(arena, out->items, out->count, position, err);
        if (!*at)
            return NH_OK;
    }
}

static nh_status put_keys_last(nh_planner *planner, nh_output_keys keys, const nh_plan **root, nh_error *err) {
    nh_columns columns = (*root)->columns;
    nh_output *outputs;
    size_t count = 0;
    NH_NEW(planner->arena, outputs, columns.count, err);
    for (size_t i = 0; i < columns.count; i++)
        if (!keys.is_key[i])
            NH_TRY(nh_plan_column(planner, *root, i, &outputs[count++].expr, err));
    for (size_t i = 0; i < keys.count; i++) {
        nh_output *key = &outputs[count++];
        key->name = columns.items[keys.items[i]].name;
        NH_TRY(nh_plan_column(planner, *root, keys.items[i], &key->expr, err));
        /* A sort takes -0.0 for 0.0, but their folders differ. */
        if (nh_type_is_float(key->expr->type))
            NH_TRY(nh_expr_cast(planner, key->expr, nh_type_of(NH_STRING), &key->expr, err));
    }
    nh_plan draft = {.kind = NH_PLAN_PROJECT, .input = *root, .project = {outputs, count}};
    return nh_plan_make(planner, &draft, root, err);
}

static bool has_chosen_partitions(const nh_plan *node) {
    while (node->kind == NH_PLAN_PROJECT || node->kind == NH_PLAN_FILTER || node->kind == NH_PLAN_GENERATE)
        node = node->input;
    return node->kind == NH_PLAN_REPARTITION || node->kind == NH_PLAN_LOCAL_SORT;
}

/* A sort is stable, and spills. One of all the rows gives each folder a single part, however many tasks there are. */
static nh_status group_by_keys(nh_planner *planner, size_t key_count, const nh_plan **root, nh_error *err) {
    const nh_column *columns = (*root)->columns.items + (*root)->columns.count - key_count;
    nh_sort_key *keys;
    NH_TAKE(planner->arena, keys, key_count, err);
    for (size_t i = 0; i < key_count; i++) {
        NH_TRY(nh_check_key_type((nh_field){columns[i].name, columns[i].type}, err));
        keys[i] = (nh_sort_key){.column = columns[i].id, .nulls_first = true};
    }
    nh_plan draft = {.kind = has_chosen_partitions(*root) ? NH_PLAN_LOCAL_SORT : NH_PLAN_SORT,
                     .input = *root,
                     .sort = {keys, key_count, NH_NO_LIMIT}};
    return nh_plan_make(planner, &draft, root, err);
}

/* A folder is swapped by its own name in its parent, so that must end the path. Only an append follows a link there:
 * the rows that an overwrite would remove belong to another name. */
static nh_status name_old_output(nh_arena *arena, nh_write *output, nh_error *err) {
    char real[PATH_MAX], current[PATH_MAX];
    nh_slice path = nh_slice_of(output->path);
    if (output->mode == NH_WRITE_NEW || !realpath(path.data, real))
        return NH_OK;
    if (getcwd(current, sizeof current) && strcmp(current, real) == 0)
        return nh_fail(err, "PATH_ALREADY_EXISTS",
                       "the output '%s' is the current folder, which a write would replace; name a folder inside it",
                       real);
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    const char *name = (const char *)memrchr(path.data, '/', path.size) + 1;
    if (output->mode == NH_WRITE_APPEND || name + nh_min(strspn(name, "."), 2) == path.data + path.size)
        path = nh_slice_of(real);
    return nh_check_allocated(output->path = nh_arena_text(arena, path.data, path.size), err);
}

nh_status nh_plan_output(nh_planner *planner, nh_write output, const nh_plan **root, nh_error *err) {
    const char *names = NULL, *overwriting = "static";
    const nh_option_slot slots[] = {{"partitionBy", &names}, {"partitionOverwriteMode", &overwriting}};
    NH_TRY(nh_options_take(planner->arena, &output.options, slots, NH_COUNT_OF(slots), err));
    bool is_dynamic = strcasecmp(overwriting, "dynamic") == 0;
    if (!is_dynamic && strcasecmp(overwriting, "static") != 0)
        return nh_fail(err, "INVALID_OPTION", "partitionOverwriteMode is static or dynamic, not \"%s\"", overwriting);
    if (nh_names_console(output.path))
        return names ? nh_fail(err, "UNSUPPORTED_PATH", "standard output cannot be divided into folders") : NH_OK;
    if (names) {
        nh_output_keys keys;
        NH_TRY(nh_find_output_keys(planner->arena, (*root)->columns, names, &keys, err));
        NH_TRY(put_keys_last(planner, keys, root, err));
        NH_TRY(group_by_keys(planner, keys.count, root, err));
        output.key_count = keys.count;
        if (is_dynamic && output.mode == NH_WRITE_OVERWRITE)
            output.mode = NH_WRITE_REPLACE_KEYS;
    }
    NH_TRY(nh_local_path(&output.path, err));
    NH_TRY(nh_absolute_path(planner->arena, output.path, &output.path, err));
    NH_TRY(name_old_output(planner->arena, &output, err));
    return nh_plan_make(planner, &(nh_plan){.kind = NH_PLAN_WRITE, .input = *root, .write = output}, root, err);
}

nh_status nh_save_files(nh_engine *engine, nh_action action, bool only_explains, nh_error *err) {
    const char *mode = "error";
    nh_save_mode chosen;
    NH_TRY(nh_options_take(nh_engine_arena(engine), &action.output.options, &(nh_option_slot){"mode", &mode}, 1, err));
    NH_TRY(nh_choose_save_mode(mode, &chosen, err));
    action.output.mode = chosen == NH_SAVE_APPEND    ? NH_WRITE_APPEND
                         : chosen == NH_SAVE_REPLACE ? NH_WRITE_OVERWRITE
                                                     : NH_WRITE_NEW;
    if (only_explains)
        return nh_console_explain(engine, &action, err);
    if (nh_engine_write(engine, &action, err) == NH_OK)
        return NH_OK;
    return chosen == NH_SAVE_IGNORE && nh_error_is(err, "PATH_ALREADY_EXISTS") ? NH_OK : NH_FAILED;
}
