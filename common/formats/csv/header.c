/* header.c: see header.h. */
#include "formats/csv/header.h"
#include "formats/csv/field.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

nh_status nh_csv_default_names(nh_arena *arena, size_t count, nh_csv_names *out, nh_error *err) {
    NH_TAKE(arena, out->fields, count, err);
    out->count = count;
    for (size_t i = 0; i < count; i++) {
        out->fields[i] = (nh_field){nh_arena_printf(arena, "_c%zu", i), nh_type_of(NH_STRING)};
        NH_TRY(nh_check_allocated(out->fields[i].name, err));
    }
    return NH_OK;
}

typedef struct {
    const char *name;
    size_t position;
} placed_name;

static int compare_names(const void *left, const void *right) {
    const placed_name *a = left, *b = right;
    int order = strcasecmp(a->name, b->name);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static nh_status sort_names(nh_arena *arena, const nh_field *fields, size_t count, placed_name **out, nh_error *err) {
    NH_TAKE(arena, *out, count, err);
    for (size_t i = 0; i < count; i++)
        (*out)[i] = (placed_name){fields[i].name, i};
    qsort(*out, count, sizeof **out, compare_names);
    return NH_OK;
}

static nh_status number_repeats(nh_arena *arena, nh_csv_names names, const char *joint, nh_error *err) {
    placed_name *sorted;
    NH_TRY(sort_names(arena, names.fields, names.count, &sorted, err));
    for (size_t i = 0; i < names.count; i++) {
        if ((i == 0 || strcasecmp(sorted[i].name, sorted[i - 1].name) != 0) &&
            (i + 1 == names.count || strcasecmp(sorted[i].name, sorted[i + 1].name) != 0))
            continue;
        const char *name = nh_arena_printf(arena, "%s%s%zu", sorted[i].name, joint, sorted[i].position);
        NH_TRY(nh_check_allocated(name, err));
        names.fields[sorted[i].position].name = name;
    }
    return NH_OK;
}

nh_status nh_csv_header_names(nh_arena *arena, const nh_csv_options *options, nh_records *records, nh_record header,
                              size_t column_count, nh_csv_names *out, nh_error *err) {
    if (header.width == column_count + options->spare_fields && nh_csv_used_width(records, header) <= column_count)
        header.width = (uint32_t)column_count;
    NH_TRY(nh_csv_default_names(arena, header.width, out, err));
    for (size_t i = 0; i < header.width; i++) {
        nh_slice field = nh_csv_field(records, header.mark, i), name;
        /* Where the header is named by an option, its names are Spark's, which keep their spaces. */
        if (options->detect_header && !nh_csv_is_quoted(records->dialect.quote, nh_trim_space(field, true, false)))
            field = nh_trim_space(field, true, true);
        NH_TRY(nh_csv_unquote(arena, &records->dialect, field, &name, err));
        if (memchr(name.data, 0, name.size))
            return nh_records_fail(records, field.data, err, "the header holds a NUL byte");
        if (name.size > 0)
            out->fields[i].name = nh_arena_text(arena, name.data, name.size);
        NH_TRY(nh_check_allocated(out->fields[i].name, err));
    }
    NH_TRY(number_repeats(arena, *out, "", err));
    /* Spark's numbering may give a name that another column has. */
    return number_repeats(arena, *out, "_", err);
}

nh_status nh_csv_match_names(nh_arena *arena, nh_csv_names names, const nh_type *schema, const size_t **positions,
                             nh_error *err) {
    *positions = NULL;
    if (names.count != schema->field_count)
        return NH_OK;
    placed_name *found, *wanted;
    size_t *places;
    NH_TRY(sort_names(arena, names.fields, names.count, &found, err));
    NH_TRY(sort_names(arena, schema->fields, names.count, &wanted, err));
    NH_TAKE(arena, places, names.count, err);
    for (size_t i = 0; i < names.count; i++) {
        if (strcasecmp(found[i].name, wanted[i].name) != 0)
            return NH_OK;
        places[wanted[i].position] = found[i].position;
    }
    *positions = places;
    return NH_OK;
}

nh_status nh_csv_stored_columns(nh_arena *arena, const nh_type *schema, size_t corrupt_column, const nh_type **out,
                                nh_error *err) {
    *out = schema;
    if (corrupt_column >= schema->field_count)
        return NH_OK;
    nh_field *fields;
    NH_TAKE(arena, fields, schema->field_count, err);
    for (size_t i = 0; i + 1 < schema->field_count; i++)
        fields[i] = schema->fields[i + (i >= corrupt_column)];
    return nh_type_struct(fields, schema->field_count - 1, out, err);
}

nh_csv_digest nh_csv_digest_names(nh_csv_names names) {
    uint64_t hash = 0;
    for (size_t i = 0; i < names.count; i++)
        hash = nh_hash_pair(hash, nh_hash_bytes(names.fields[i].name, strlen(names.fields[i].name)));
    nh_csv_digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, hash);
    return digest;
}
