/* file_choice.c: see file_choice.h. */
#include "formats/file_choice.h"
#include "data/parse.h"
#include "data/print.h"
#include "formats/options.h"
#include <fnmatch.h>
#include <strings.h>

enum { MAX_BRACE_GROUPS = 8 };
#define AFTER "modifiedAfter"
#define BEFORE "modifiedBefore"

nh_status nh_check_glob(const char *pattern, nh_error *err) {
    size_t groups = 0;
    for (const char *at = pattern; *at; at++)
        groups += *at == '{';
    if (groups > MAX_BRACE_GROUPS)
        return nh_fail(err, "LIMIT_EXCEEDED", "the glob \"%s\" has more than %d {...} groups", pattern,
                       MAX_BRACE_GROUPS);
    return NH_OK;
}

nh_status nh_translate_glob(nh_arena *arena, const char *glob, const char **out, nh_error *err) {
    NH_TRY(nh_check_glob(glob, err));
    nh_bytes pattern = {0};
    size_t depth = 0;
    for (const char *at = glob; *at; at++) {
        if (*at == '{') {
            depth++;
            nh_bytes_put(&pattern, "@(");
        } else if (depth > 0 && (*at == ',' || *at == '}')) {
            depth -= *at == '}';
            nh_bytes_put(&pattern, *at == ',' ? "|" : ")");
        } else {
            bool is_escaped = *at == '\\' && at[1];
            at += is_escaped;
            nh_bytes_printf(&pattern, "%s%c", is_escaped || strchr("(|)", *at) ? "\\" : "", *at);
        }
    }
    NH_TRY(nh_bytes_finish(&pattern, arena, out, err));
    return depth == 0 ? NH_OK : nh_fail(err, "INVALID_OPTION", "the glob \"%s\" has a \"{\" that is not closed", glob);
}

/* Leaves *out alone if there is no text. */
static nh_status parse_time(const char *name, const char *text, const nh_zone *zone, int64_t *out, nh_error *err) {
    if (text && !nh_parse_timestamp(nh_slice_of(text), zone, out))
        return nh_fail(err, "INVALID_OPTION",
                       "the option \"%s\" must be a time such as 2024-06-01T13:00:00, not \"%s\"", name, text);
    return NH_OK;
}

nh_status nh_take_file_choice(nh_arena *arena, nh_options *options, nh_file_choice *out, nh_error *err) {
    const char *recursive = "false", *glob = NULL, *after = NULL, *before = NULL;
    *out = NH_ANY_FILES;
    const nh_option_slot slots[] = {{"basePath", &out->base_path},
                                    {"recursiveFileLookup", &recursive},
                                    {"pathGlobFilter", &glob},
                                    {AFTER, &after},
                                    {BEFORE, &before}};
    NH_TRY(nh_options_take(arena, options, slots, NH_COUNT_OF(slots), err));
    NH_TRY(nh_option_boolean("recursiveFileLookup", recursive, &out->is_recursive, err));
    NH_TRY(parse_time(AFTER, after, NULL, &out->after, err));
    NH_TRY(parse_time(BEFORE, before, NULL, &out->before, err));
    return glob ? nh_translate_glob(arena, glob, &out->name_pattern, err) : NH_OK;
}

static nh_status find_zone(nh_options options, const nh_zone **zone, nh_error *err) {
    for (size_t i = 0; i < options.count; i++)
        if (strcasecmp(options.items[i].name, "timeZone") == 0)
            NH_TRY(nh_zone_find(options.items[i].value, zone, err));
    return NH_OK;
}

nh_status nh_settle_file_times(nh_arena *arena, const nh_zone *zone, nh_options *options, nh_error *err) {
    const char *after = NULL, *before = NULL;
    const nh_option_slot slots[] = {{AFTER, &after}, {BEFORE, &before}};
    NH_TRY(nh_options_take(arena, options, slots, NH_COUNT_OF(slots), err));
    for (const nh_option_slot *slot = slots; slot < slots + NH_COUNT_OF(slots); slot++) {
        int64_t instant = 0;
        char text[NH_PRINT_BYTES + 1];
        if (!*slot->value)
            continue;
        NH_TRY(find_zone(*options, &zone, err));
        NH_TRY(parse_time(slot->name, *slot->value, zone, &instant, err));
        text[nh_print_timestamp(instant, text)] = '\0';
        NH_TRY(nh_options_add(arena, options, (nh_options){&(nh_option){slot->name, text}, 1}, err));
    }
    return NH_OK;
}

bool nh_chooses_name(const nh_file_choice *choice, const char *name) {
    return !choice->name_pattern || fnmatch(choice->name_pattern, name, FNM_EXTMATCH) == 0;
}

bool nh_chooses_time(const nh_file_choice *choice, int64_t modified_ns) {
    return modified_ns / 1000 > choice->after && modified_ns / 1000 < choice->before;
}
