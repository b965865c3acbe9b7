/* errors.c: PostgreSQL's errors as ours. */
#include "base/utf8.h"
#include "warehouse/postgres/connection.h"
#include <ctype.h>
#include <stdio.h>

/* By SQLSTATE or its class; the first that matches. */
static const struct {
    const char *state, *condition;
} conditions[] = {
    {"42501", "INSUFFICIENT_PERMISSIONS"},
    {"25006", "INSUFFICIENT_PERMISSIONS"}, /* A read-only transaction. */
    {"42P01", "TABLE_OR_VIEW_NOT_FOUND"},
    {"42P07", "TABLE_OR_VIEW_ALREADY_EXISTS"},
    {"3F000", "SCHEMA_NOT_FOUND"},
    {"22001", "EXCEED_LIMIT_LENGTH"},
    {"23", "CONSTRAINT_VIOLATION"},
    {"08P01", "WAREHOUSE_ERROR"},
    {"57P", "WAREHOUSE_CONNECTION_LOST"},
    {"0A", "WAREHOUSE_RAISED"}, /* Not supported. */
    {"21", "WAREHOUSE_RAISED"}, /* Too many rows. */
    {"22", "WAREHOUSE_RAISED"}, /* A value. */
    {"42", "WAREHOUSE_RAISED"}, /* Syntax or types. */
    {"54", "WAREHOUSE_RAISED"}, /* Too large or too deep. */
};

static const char *condition_of(const char *state) {
    for (size_t i = 0; i < NH_COUNT_OF(conditions); i++)
        if (strncmp(state, conditions[i].state, strlen(conditions[i].state)) == 0)
            return conditions[i].condition;
    return "WAREHOUSE_ERROR";
}

/* libpq's messages have several lines, and those from before the login may be in any encoding. */
static void tidy(char *message) {
    size_t size = 0;
    for (const char *next = message; *next; next++) {
        if (!isspace((unsigned char)*next))
            message[size++] = *next;
        else if (size > 0 && message[size - 1] != ' ')
            message[size++] = ' ';
    }
    size -= size > 0 && message[size - 1] == ' ';
    message[size] = '\0';
    for (size_t valid; (valid = nh_utf8_valid_prefix((nh_slice){message, size})) < size;)
        message[valid] = '?';
}

static const char *field(const PGresult *result, int code) {
    const char *text = result ? nh_pq.resultErrorField(result, code) : NULL;
    return text ? text : "";
}

void nh_pg_set_error(const nh_pg *pg, const PGresult *result, nh_error *err) {
    const char *state = field(result, PG_DIAG_SQLSTATE), *detail = field(result, PG_DIAG_MESSAGE_DETAIL);
    bool is_fatal = strcmp(field(result, PG_DIAG_SEVERITY_NONLOCALIZED), "FATAL") == 0;
    const char *unreadable = strstr(field(result, PG_DIAG_MESSAGE_PRIMARY), "\"" NH_PG_UNREADABLE);
    if (unreadable && strncmp(state, "22", 2) == 0)
        nh_error_set(err, "UNREADABLE_VALUE", "%.*s", (int)(strlen(unreadable) - sizeof NH_PG_UNREADABLE - 1),
                     unreadable + sizeof NH_PG_UNREADABLE);
    else if (*state)
        nh_error_set(err, is_fatal ? "WAREHOUSE_CONNECTION_LOST" : condition_of(state),
                     "PostgreSQL says: %s%s%s (SQLSTATE %s)", field(result, PG_DIAG_MESSAGE_PRIMARY),
                     *detail ? ". " : "", detail, state);
    else if (nh_pq.status(pg->pq) != CONNECTION_OK)
        nh_error_set(err, "WAREHOUSE_CONNECTION_LOST", "the connection to PostgreSQL was lost: %s",
                     nh_pq.errorMessage(pg->pq));
    else
        nh_error_set(err, "WAREHOUSE_ERROR", "libpq says: %s", nh_pq.errorMessage(pg->pq));
    const char *place = field(result, PG_DIAG_CONTEXT);
    size_t size = strlen(err->message);
    if (strncmp(place, "COPY ", strlen("COPY ")) == 0) /* It names the row and the column. */
        snprintf(err->message + size, sizeof err->message - size, " in %s", place);
    tidy(err->message);
}

void nh_pg_set_connect_error(const PGconn *pq, nh_error *err) {
    /* libpq keeps no SQLSTATE of a failed login. It puts two spaces after the severity of what a server said, in any
     * language. */
    const char *reason = nh_pq.errorMessage(pq);
    bool refused = nh_pq.connectionNeedsPassword(pq) || strstr(reason, ":  ");
    nh_error_set(err, refused ? "WAREHOUSE_LOGIN_FAILED" : "WAREHOUSE_UNREACHABLE", "cannot connect to PostgreSQL: %s",
                 reason);
    tidy(err->message);
}
