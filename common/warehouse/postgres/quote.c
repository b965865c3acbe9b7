/* quote.c: names and text in SQL. The connection's encoding is UTF-8, in which no character hides a quote. */
#include "warehouse/postgres/connection.h"
#include <ctype.h>
#include <stdlib.h>

static void put_doubling(nh_bytes *sql, const char *text, const char *special) {
    while (*text) {
        size_t plain = strcspn(text, special);
        nh_bytes_append(sql, text, plain);
        text += plain;
        if (*text) {
            nh_bytes_append(sql, (char[]){*text, *text}, 2);
            text++;
        }
    }
}

void nh_pg_put_identifier(nh_bytes *sql, const char *name) {
    nh_bytes_put(sql, "\"");
    put_doubling(sql, name, "\"");
    nh_bytes_put(sql, "\"");
}

void nh_pg_put_table_name(nh_bytes *sql, nh_table_name name) {
    for (size_t i = 0; i < name.count; i++) {
        nh_bytes_put(sql, i ? "." : "");
        nh_pg_put_identifier(sql, name.parts[i]);
    }
}

void nh_pg_put_literal(nh_bytes *sql, const char *text) {
    nh_bytes_put(sql, strchr(text, '\\') ? "E'" : "'");
    put_doubling(sql, text, "'\\");
    nh_bytes_put(sql, "'");
}

void nh_pg_put_from(nh_bytes *sql, const nh_table *table) {
    nh_bytes_put(sql, " FROM ");
    if (table->query)
        nh_bytes_printf(sql, "(\n%s\n) AS query", table->query);
    else
        nh_pg_put_table_name(sql, table->name);
}

static bool is_word(char byte) { return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80; }

static const char *after_quoted(const char *start, bool has_escapes) {
    const char *next = start + 1;
    while (*next && (*next != *start || next[1] == *start))
        next += *next == *start || (has_escapes && *next == '\\' && next[1]) ? 2 : 1;
    return next + (*next != '\0');
}

static const char *after_comment(const char *next) {
    size_t depth = 0;
    do {
        bool opens = strncmp(next, "/*", 2) == 0, closes = strncmp(next, "*/", 2) == 0;
        depth += (size_t)opens - (size_t)closes;
        next += opens || closes ? 2 : 1;
    } while (*next && depth > 0);
    return next;
}

/* $tag$ ... $tag$, or else only the dollar sign. */
static const char *after_dollar_quoted(const char *start) {
    size_t size = 1;
    while (is_word(start[size]))
        size++;
    if (start[size++] != '$')
        return start + 1;
    const char *next = start + size;
    while (*next && strncmp(next, start, size) != 0)
        next++;
    return *next ? next + size : next;
}

/* Steps over a name, string or comment, in which a dollar sign is no parameter, or else over one byte. */
static const char *after_token(const char *next) {
    if (tolower((unsigned char)*next) == 'e' && next[1] == '\'')
        return after_quoted(next + 1, true);
    if (*next == '\'' || *next == '"')
        return after_quoted(next, false);
    if (strncmp(next, "--", 2) == 0)
        return next + strcspn(next, "\r\n");
    if (strncmp(next, "/*", 2) == 0)
        return after_comment(next);
    if (*next == '$')
        return after_dollar_quoted(next);
    if (!is_word(*next))
        return next + 1;
    while (is_word(*next) || *next == '$')
        next++;
    return next;
}

void nh_pg_put_inlined(nh_bytes *sql, nh_sql_text statement) {
    for (const char *next = statement.text, *end; *next; next = end) {
        size_t number = *next == '$' && isdigit((unsigned char)next[1]) ? strtoul(next + 1, (char **)&end, 10) : 0;
        if (number == 0 || number > statement.parameter_count) {
            end = after_token(next);
            nh_bytes_append(sql, next, (size_t)(end - next));
        } else if (statement.parameters[number - 1]) {
            nh_bytes_put(sql, "(");
            nh_pg_put_literal(sql, statement.parameters[number - 1]);
            nh_bytes_put(sql, ")");
        } else {
            nh_bytes_put(sql, "(NULL)");
        }
    }
}
