/* time_patterns.c: printing and reading times by a pattern. */
#include "data/time_pattern.h"
#include "sqlgen/postgres/postgres.h"

static nh_status compile(const nh_site *site, const nh_piece *text, nh_time_pattern_use use,
                         const nh_time_pattern **out, nh_error *err) {
    if (nh_time_pattern_compile(nh_site_arena(site), nh_piece_text(text), use, out, err) == NH_OK)
        return NH_OK;
    return nh_refuse(err, "its pattern is not valid");
}

static const struct {
    char letter;
    uint8_t fewest, most;
    const char *field;
} pattern_fields[] = {
    {'y', 1, 1, "FMYYYY"}, {'y', 2, 2, "YY"},      {'y', 4, 4, "YYYY"},  {'M', 1, 1, "FMMM"}, {'M', 2, 2, "MM"},
    {'M', 3, 3, "Mon"},    {'M', 4, 4, "FMMonth"}, {'d', 1, 1, "FMDD"},  {'d', 2, 2, "DD"},   {'D', 1, 1, "FMDDD"},
    {'D', 3, 3, "DDD"},    {'E', 1, 3, "Dy"},      {'E', 4, 4, "FMDay"}, {'Q', 1, 1, "Q"},    {'H', 1, 1, "FMHH24"},
    {'H', 2, 2, "HH24"},   {'h', 1, 1, "FMHH12"},  {'h', 2, 2, "HH12"},  {'m', 1, 1, "FMMI"}, {'m', 2, 2, "MI"},
    {'s', 1, 1, "FMSS"},   {'s', 2, 2, "SS"},      {'S', 1, 1, "FF1"},   {'S', 2, 2, "FF2"},  {'S', 3, 3, "MS"},
    {'S', 6, 6, "US"},     {'a', 1, 1, "AM"},
};

static void put_pattern_text(nh_slice text, nh_bytes *mask) {
    bool is_plain = true;
    for (size_t i = 0; i < text.size; i++)
        is_plain &= strchr("-/:., ", text.data[i]) != NULL;
    nh_bytes_put(mask, is_plain ? "" : "\"");
    for (size_t i = 0; i < text.size; i++) {
        nh_bytes_put(mask, text.data[i] == '"' || text.data[i] == '\\' ? "\\" : "");
        nh_bytes_append(mask, &text.data[i], 1);
    }
    nh_bytes_put(mask, is_plain ? "" : "\"");
}

static bool put_pattern_field(const nh_time_pattern_part *part, nh_bytes *mask) {
    for (size_t i = 0; i < NH_COUNT_OF(pattern_fields); i++) {
        if (part->letter != pattern_fields[i].letter || part->count < pattern_fields[i].fewest ||
            part->count > pattern_fields[i].most)
            continue;
        /* Two fields that meet at one letter, or at a comma after a year, could be read as another. */
        const char *field = pattern_fields[i].field;
        bool joins = mask->size && mask->data[mask->size - 1] == ',' && field[0] == 'Y';
        joins |= mask->size && mask->data[mask->size - 1] == field[0];
        nh_bytes_printf(mask, "%s%s", joins ? "\"\"" : "", field);
        return true;
    }
    return false;
}

static nh_status compose_mask(const nh_site *site, const char **sql, nh_error *err) {
    const nh_time_pattern *pattern;
    NH_TRY(compile(site, site->args, NH_FOR_PRINTING, &pattern, err));
    nh_bytes mask = {0};
    for (const nh_time_pattern_part *part = pattern->parts; part < pattern->parts + pattern->count; part++) {
        if (part->letter == '\'') {
            put_pattern_text(part->text, &mask);
        } else if (!put_pattern_field(part, &mask)) {
            nh_bytes_free(&mask);
            return nh_refuse(err, "PostgreSQL has nothing like %d of the pattern letter %c", part->count, part->letter);
        }
    }
    nh_bytes_put(&mask, mask.size ? "" : "\"\"");
    return nh_postgres_quote_built(nh_site_arena(site), &mask, sql, err);
}

/* The fields that can be read, in the order of ISO 8601. */
static const struct {
    char letter;
    uint8_t count;
    const char *digits, *before, *otherwise;
} read_fields[] = {
    {'y', 4, "[0-9]{4}", "", "1970"},        {'M', 2, "[0-9]{2}", "-", "01"},   {'d', 2, "[0-9]{2}", "-", "01"},
    {'H', 2, "[01][0-9]|2[0-3]", " ", "00"}, {'m', 2, "[0-5][0-9]", ":", "00"}, {'s', 2, "[0-5][0-9]", ":", "00"},
    {'S', 3, "[0-9]{3}", ".", "0"},
};

/* Sets groups[field] to the number of the group that matches it. */
static bool put_fields_regex(const nh_time_pattern *pattern, int *groups, nh_bytes *regex) {
    int count = 0;
    nh_bytes_put(regex, "^");
    for (const nh_time_pattern_part *part = pattern->parts; part < pattern->parts + pattern->count; part++) {
        if (part->letter == '\'') {
            for (const char *at = part->text.data; at < part->text.data + part->text.size; at++)
                nh_bytes_printf(regex, "%s%c", strchr("\\.[](){}|*+?^$", *at) ? "\\" : "", *at);
            continue;
        }
        size_t field = 0;
        while (field < NH_COUNT_OF(read_fields) && part->letter != read_fields[field].letter)
            field++;
        if (field == NH_COUNT_OF(read_fields) || part->count != read_fields[field].count || groups[field])
            return false;
        groups[field] = ++count;
        nh_bytes_printf(regex, "(%s)", read_fields[field].digits);
    }
    nh_bytes_put(regex, "$");
    return true;
}

/* PostgreSQL's own patterns forgive too much, so the text is checked and rearranged as ISO 8601 instead. */
static nh_status compose_read(const nh_site *site, const char **sql, nh_error *err) {
    const nh_time_pattern *pattern;
    NH_TRY(compile(site, &site->operands[1], NH_FOR_PARSING, &pattern, err));
    int groups[NH_COUNT_OF(read_fields)] = {0};
    nh_bytes text = {0};
    if (!put_fields_regex(pattern, groups, &text)) {
        nh_bytes_free(&text);
        return nh_refuse(err, "PostgreSQL reads exactly only the fields yyyy, MM, dd, HH, mm, ss and SSS");
    }
    const char *regex, *iso;
    NH_TRY(nh_postgres_quote_built(nh_site_arena(site), &text, &regex, err));
    for (size_t i = 0; i < NH_COUNT_OF(read_fields); i++) {
        nh_bytes_put(&text, read_fields[i].before);
        if (groups[i])
            nh_bytes_printf(&text, "\\%d", groups[i]);
        else
            nh_bytes_put(&text, read_fields[i].otherwise);
    }
    NH_TRY(nh_postgres_quote_built(nh_site_arena(site), &text, &iso, err));
    return nh_sql_format(nh_site_arena(site), sql, err,
                         "CASE WHEN $1 ~ %s THEN regexp_replace($1, %s, %s) ELSE 'unusual: ' || $1 END::timestamp",
                         regex, regex, iso);
}

static const nh_spelling rows[] = {
    {"@mask", "string:literal", .compose = compose_mask},
    {"@read", "string", .flags = NH_RAISES, .compose = compose_read},

    {"date_format", "timestamp string:literal", "to_char({printable $1}, {mask $2})", .flags = NH_SAFE},
    {"from_unixtime", "bigint", "to_char({common_era {from_seconds $1} AT TIME ZONE {zone}}, 'YYYY-MM-DD HH24:MI:SS')",
     .flags = NH_SAFE},
    {"from_unixtime", "bigint string:literal", "to_char({common_era {from_seconds $1} AT TIME ZONE {zone}}, {mask $2})",
     .flags = NH_SAFE},
    {"to_timestamp_ntz", "string string:literal", "{read $1}", .flags = NH_GIVES_FINITE},
    {"to_timestamp to_timestamp_ltz", "string string:literal", "{instant {read $1}}", .flags = NH_GIVES_FINITE},
    {"to_date", "string string:literal", "{read $1}::date", .flags = NH_GIVES_FINITE},
    {"unix_timestamp to_unix_timestamp", "string string:literal",
     "{fit trunc(extract(epoch FROM {instant {read $1}}))}", .flags = NH_SAFE},
};
NH_SPELLING_TABLE(nh_postgres_time_patterns, rows);
