/* regexes.c: the regular expressions that mean the same to PostgreSQL. It takes the longest match and we the first.
 * Those are one and the same, groups included, for a row of characters and classes that are repeated greedily: the
 * later of any two ways to divide a text among them is also a way. Whether there is a match at all never differs. */
#include "sqlgen/postgres/postgres.h"
#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_PATTERN = 1000, MOST_REPETITIONS = 100 };

typedef struct {
    const char *at;
    nh_bytes text;
    bool branches; /* It has alternatives, or a repetition that is lazy or of a group. */
    bool consumes; /* No match is empty; known only if it does not branch. */
    size_t group_count;
} translation;

static bool take(translation *regex, const char *text) {
    bool found = strncmp(regex->at, text, strlen(text)) == 0;
    regex->at += found ? strlen(text) : 0;
    return found;
}

static bool copy(translation *regex, const char *text) {
    bool found = take(regex, text);
    nh_bytes_put(&regex->text, found ? text : "");
    return found;
}

/* The members of a class such as \d, which for us are ASCII only. */
static const char *members_of(char letter) {
    return letter == 'd' ? "0-9" : letter == 'w' ? "0-9A-Z_a-z" : letter == 's' ? " \\t-\\r" : NULL;
}

/* One character that stands for itself. */
static bool copy_character(translation *regex, const char *specials) {
    const char *at = regex->at;
    size_t size = 1;
    if (*at == '\\') {
        if (!at[1] || (unsigned char)at[1] > 127 || (isalnum((unsigned char)at[1]) && !strchr("tnrf", at[1])))
            return false;
        size = 2;
    } else if (strchr(specials, *at)) {
        return false;
    }
    while ((at[size] & 0xc0) == 0x80)
        size++;
    nh_bytes_append(&regex->text, at, size);
    regex->at += size;
    return true;
}

static bool translate_member(translation *regex, bool is_first) {
    static const char specials[] = "[]&^-";
    const char *members = regex->at[0] == '\\' ? members_of(regex->at[1]) : NULL, *start = regex->at;
    if (members) {
        nh_bytes_put(&regex->text, members);
        regex->at += 2;
        return true;
    }
    if (*start == '-' ? is_first || start[1] == ']' : *start && strchr(":.=", *start)) {
        nh_bytes_printf(&regex->text, "\\%c", *regex->at++);
        return true;
    }
    if (!copy_character(regex, specials))
        return false;
    if (regex->at[0] != '-' || regex->at[1] == ']')
        return true;
    copy(regex, "-");
    return *start != '\\' && *regex->at != '\\' && (unsigned char)*start < (unsigned char)*regex->at &&
           copy_character(regex, specials);
}

static bool translate_class(translation *regex) {
    copy(regex, "^");
    for (bool is_first = true; is_first || !copy(regex, "]"); is_first = false)
        if (!translate_member(regex, is_first))
            return false;
    return true;
}

/* What matches exactly one character. */
static bool translate_single(translation *regex) {
    if (copy(regex, "["))
        return translate_class(regex);
    if (take(regex, ".")) {
        nh_bytes_put(&regex->text, "[^\\n\\r\\u0085\\u2028\\u2029]");
        return true;
    }
    const char *members = regex->at[0] == '\\' ? members_of((char)tolower((unsigned char)regex->at[1])) : NULL;
    if (!members)
        return copy_character(regex, "()[]{}|*+?^$");
    nh_bytes_printf(&regex->text, "[%s%s]", isupper((unsigned char)regex->at[1]) ? "^" : "", members);
    regex->at += 2;
    return true;
}

/* After the opening brace. */
static bool copy_bounds(translation *regex, unsigned long *fewest) {
    char *end;
    if (!isdigit((unsigned char)*regex->at))
        return false;
    unsigned long most = *fewest = strtoul(regex->at, &end, 10);
    if (*end == ',' && isdigit((unsigned char)*++end))
        most = strtoul(end, &end, 10);
    nh_bytes_append(&regex->text, regex->at, (size_t)(end - regex->at));
    regex->at = end;
    return *fewest <= most && most <= MOST_REPETITIONS && copy(regex, "}");
}

static bool translate_repetition(translation *regex, bool of_group) {
    unsigned long fewest = 1;
    const char *start = regex->at;
    if (copy(regex, "*") || copy(regex, "?"))
        fewest = 0;
    else if (!copy(regex, "+") && copy(regex, "{") && !copy_bounds(regex, &fewest))
        return false;
    if (regex->at != start)
        regex->branches |= take(regex, "?") || of_group;
    regex->consumes |= !of_group && fewest > 0;
    return true;
}

/* Up to a closing parenthesis or the end. */
static bool translate_parts(translation *regex) {
    while (*regex->at && *regex->at != ')') {
        bool fits = true;
        if (copy(regex, "|")) {
            regex->branches = true;
        } else if (copy(regex, "^")) {
            continue;
        } else if (take(regex, "$")) {
            nh_bytes_put(&regex->text, "(?=\\r?\\n?$)"); /* Ours also matches before a last line break. */
        } else if (*regex->at == '(') {
            regex->group_count += !copy(regex, "(?:") && copy(regex, "(");
            fits = translate_parts(regex) && copy(regex, ")") && translate_repetition(regex, true);
        } else {
            fits = translate_single(regex) && translate_repetition(regex, false);
        }
        if (!fits)
            return false;
    }
    return true;
}

/* Sets *sql to the pattern, quoted. */
static nh_status translate(const nh_site *site, bool needs_match, translation *regex, const char **sql, nh_error *err) {
    nh_slice pattern = nh_piece_text(&site->args[1]);
    *regex = (translation){.at = nh_arena_text(nh_site_arena(site), pattern.data, pattern.size)};
    NH_TRY(nh_check_allocated(regex->at, err));
    bool fits = pattern.size <= LONGEST_PATTERN && translate_parts(regex) && !*regex->at;
    if (fits && !(needs_match && regex->branches))
        return nh_postgres_quote_built(nh_site_arena(site), &regex->text, sql, err);
    nh_bytes_free(&regex->text);
    return nh_refuse(err, "PostgreSQL could read the pattern of %s in another way", site->name);
}

/* For the functions that go on after a match, which the two do differently after an empty one. */
static nh_status translate_repeated(const nh_site *site, translation *regex, const char **sql, nh_error *err) {
    NH_TRY(translate(site, true, regex, sql, err));
    return regex->consumes ? NH_OK : nh_refuse(err, "the pattern of %s can match nothing", site->name);
}

static nh_status compose_rlike(const nh_site *site, const char **sql, nh_error *err) {
    translation regex;
    NH_TRY(translate(site, false, &regex, sql, err));
    return nh_sql_format(nh_site_arena(site), sql, err, "$1 ~ %s", *sql);
}

static nh_status compose_extract(const nh_site *site, const char **sql, nh_error *err) {
    translation regex;
    NH_TRY(translate(site, true, &regex, sql, err));
    size_t group = site->count > 2 ? (size_t)nh_piece_integer(&site->args[2]) : 1;
    if (group > regex.group_count)
        return nh_refuse(err, "the pattern of regexp_extract has no group %zu", group);
    if (group == 0)
        NH_TRY(nh_sql_format(nh_site_arena(site), sql, err, "'(' || %s || ')'", *sql));
    return nh_sql_format(nh_site_arena(site), sql, err, "coalesce((regexp_match($1, %s))[%zu], left($1, 0))", *sql,
                         nh_max(group, 1));
}

static bool put_replacement(nh_slice text, size_t group_count, nh_bytes *out) {
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        bool is_group = *at == '$';
        if ((is_group || *at == '\\') && ++at == end)
            return false;
        if (is_group && (group_count > 9 || *at < '0' || *at > '0' + (int)group_count))
            return false;
        /* $01 would be read on as a group. */
        if (is_group && *at == '0' && at + 1 < end && isdigit((unsigned char)at[1]))
            return false;
        nh_bytes_put(out, is_group || *at == '\\' ? "\\" : "");
        nh_bytes_append(out, is_group && *at == '0' ? "&" : at, 1);
    }
    return true;
}

static nh_status compose_replace(const nh_site *site, const char **sql, nh_error *err) {
    translation regex;
    NH_TRY(translate_repeated(site, &regex, sql, err));
    nh_bytes text = {0};
    if (!put_replacement(nh_piece_text(&site->args[2]), regex.group_count, &text)) {
        nh_bytes_free(&text);
        return nh_refuse(err, "PostgreSQL could read the replacement of regexp_replace in another way");
    }
    const char *replacement;
    NH_TRY(nh_postgres_quote_built(nh_site_arena(site), &text, &replacement, err));
    return nh_sql_format(nh_site_arena(site), sql, err, "regexp_replace($1, %s, %s, 'g')", *sql, replacement);
}

static nh_status compose_split(const nh_site *site, const char **sql, nh_error *err) {
    translation regex;
    NH_TRY(translate_repeated(site, &regex, sql, err));
    return nh_sql_format(nh_site_arena(site), sql, err, "regexp_split_to_array($1, %s)", *sql);
}

/* They raise if the server finds a pattern too complex. */
static const nh_spelling rows[] = {
    {"rlike", "string string:literal", .flags = NH_RAISES, .compose = compose_rlike},
    {"regexp_extract", "string string:literal int:0..100?", .flags = NH_RAISES, .compose = compose_extract},
    {"regexp_replace", "string string:literal string:literal int:1?", .flags = NH_RAISES, .compose = compose_replace},
    {"split", "string string:literal int:-1..0?", .flags = NH_RAISES, .compose = compose_split},
};
NH_SPELLING_TABLE(nh_postgres_regexes, rows);
