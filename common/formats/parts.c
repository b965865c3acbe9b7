/* parts.c: see parts.h. */
#include "formats/parts.h"
#include "data/parse.h"
#include "formats/options.h"

nh_status nh_parts_of(nh_arena *arena, nh_options options, size_t key_count, nh_parts *out, nh_error *err) {
    const char *text = "0";
    int64_t limit;
    NH_TRY(nh_options_take(arena, &options, &(nh_option_slot){"maxRecordsPerFile", &text}, 1, err));
    if (!nh_parse_int64(nh_slice_of(text), &limit))
        return nh_fail(err, "INVALID_OPTION", "the option \"maxRecordsPerFile\" must be an integer, not \"%s\"", text);
    *out = (nh_parts){limit > 0 ? (uint64_t)limit : UINT64_MAX, limit > 0 || key_count > 0, options};
    return NH_OK;
}

nh_status nh_listed_part_path(nh_arena *arena, const char *list, size_t number, const char **out, nh_error *err) {
    *out = nh_arena_printf(arena, "%s.%zu", list, number);
    return nh_check_allocated(*out, err);
}
