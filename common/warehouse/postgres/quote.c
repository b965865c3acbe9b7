/* quote.c: names and text in SQL. The connection's encoding is UTF-8, in which no character hides a quote. */
#include "warehouse/postgres/connection.h"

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
