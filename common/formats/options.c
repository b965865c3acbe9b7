/* options.c: see options.h. */
#include "formats/options.h"
#include "base/text.h"
#include <strings.h>

static bool fill_slot(nh_option option, const nh_option_slot *slots, size_t slot_count) {
    for (size_t i = 0; i < slot_count; i++) {
        if (strcasecmp(option.name, slots[i].name) == 0) {
            *slots[i].value = option.value;
            return true;
        }
    }
    return false;
}

nh_status nh_options_take(nh_arena *arena, nh_options *options, const nh_option_slot *slots, size_t slot_count,
                          nh_error *err) {
    nh_option *rest;
    size_t count = 0;
    NH_TAKE(arena, rest, options->count, err);
    for (size_t i = 0; i < options->count; i++)
        if (!fill_slot(options->items[i], slots, slot_count))
            rest[count++] = options->items[i];
    *options = (nh_options){rest, count};
    return NH_OK;
}

static nh_status match_one(nh_option option, const nh_option_slot *slots, size_t slot_count, const char *action,
                           nh_error *err) {
    if (fill_slot(option, slots, slot_count))
        return NH_OK;
    nh_nearest nearest = {.wanted = option.name};
    for (size_t i = 0; i < slot_count; i++)
        nh_nearest_offer(&nearest, slots[i].name);
    if (nearest.best)
        return nh_fail(err, "UNSUPPORTED_OPTION", "the option \"%s\" is not supported for %s; did you mean \"%s\"?",
                       option.name, action, nearest.best);
    return nh_fail(err, "UNSUPPORTED_OPTION", "the option \"%s\" is not supported for %s", option.name, action);
}

nh_status nh_options_match(nh_options options, const nh_option_slot *slots, size_t slot_count, const char *action,
                           nh_error *err) {
    for (size_t i = 0; i < options.count; i++)
        NH_TRY(match_one(options.items[i], slots, slot_count, action, err));
    return NH_OK;
}

nh_status nh_option_boolean(const char *name, const char *value, bool *out, nh_error *err) {
    *out = strcasecmp(value, "true") == 0;
    if (!*out && strcasecmp(value, "false") != 0)
        return nh_fail(err, "INVALID_OPTION", "the option \"%s\" must be true or false, not \"%s\"", name, value);
    return NH_OK;
}

nh_status nh_options_add(nh_arena *arena, nh_options *options, nh_options more, nh_error *err) {
    nh_option *items;
    NH_TAKE(arena, items, options->count + more.count, err);
    nh_copy(items, options->items, options->count * sizeof *items);
    for (size_t i = 0; i < more.count; i++) {
        nh_option *copy = &items[options->count + i];
        copy->name = nh_arena_printf(arena, "%s", more.items[i].name);
        NH_TRY(nh_check_allocated(copy->name, err));
        copy->value = nh_arena_printf(arena, "%s", more.items[i].value);
        NH_TRY(nh_check_allocated(copy->value, err));
    }
    *options = (nh_options){items, options->count + more.count};
    return NH_OK;
}
