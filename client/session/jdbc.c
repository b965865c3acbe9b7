/* jdbc.c: see jdbc.h. */
#include "session/jdbc.h"
#include "query/parser.h"
#include "session/tables_state.h"
#include <ctype.h>
#include <stdlib.h>

#define PREFIX "jdbc:postgresql:"

/* The JDBC driver's properties, and what libpq calls them. */
static const nh_option properties[] = {
    {"user", "user"},
    {"password", "password"},
    {"sslmode", "sslmode"},
    {"sslcert", "sslcert"},
    {"sslkey", "sslkey"},
    {"sslrootcert", "sslrootcert"},
    {"sslpassword", "sslpassword"},
    {"gssEncMode", "gssencmode"},
    {"channelBinding", "channel_binding"},
    {"ApplicationName", "application_name"},
    {"loginTimeout", "connect_timeout"},
    {"connectTimeout", "connect_timeout"},
    {"options", "options"},
};

static const char *const tuning[] = {
    "driver",     "partitionColumn", "lowerBound",          "upperBound",       "numPartitions",
    "fetchsize",  "batchsize",       "defaultRowFetchSize", "prepareThreshold", "reWriteBatchedInserts",
    "stringtype", "tcpKeepAlive"};

/* The options that are taken here, and the settings for the driver. */
typedef struct {
    nh_arena *arena;
    const char *url, *ssl, *schema;
    nh_option settings[NH_COUNT_OF(properties)];
    size_t setting_count;
    nh_option *rest;
    size_t rest_count;
} reading;

/* A new one has no value. */
static nh_option *setting_named(reading *self, const char *name) {
    for (size_t i = 0; i < self->setting_count; i++)
        if (strcmp(self->settings[i].name, name) == 0)
            return &self->settings[i];
    self->settings[self->setting_count] = (nh_option){.name = name};
    return &self->settings[self->setting_count++];
}

static bool take_property(reading *self, nh_option option) {
    for (size_t i = 0; i < NH_COUNT_OF(properties); i++) {
        if (strcasecmp(option.name, properties[i].name) == 0) {
            setting_named(self, properties[i].value)->value = option.value;
            return true;
        }
    }
    for (size_t i = 0; i < NH_COUNT_OF(tuning); i++)
        if (strcasecmp(option.name, tuning[i]) == 0)
            return true;
    const char **own = strcasecmp(option.name, "ssl") == 0 ? &self->ssl : NULL;
    if (strcasecmp(option.name, "currentSchema") == 0)
        own = &self->schema;
    if (own)
        *own = option.value;
    return own;
}

/* As Java's URLDecoder does, in place. */
static nh_status decode(char *text, nh_error *err) {
    char *to = text;
    for (const char *from = text; *from; from++, to++) {
        *to = (char)(*from == '+' ? ' ' : *from);
        if (*to != '%')
            continue;
        bool is_escape = isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]);
        *to = (char)(is_escape ? strtol((char[]){from[1], from[2], 0}, NULL, 16) : 0);
        if (!*to)
            return nh_fail(err, "INVALID_URL", "the JDBC URL has a %% that starts no escape; write it as %%25");
        from += 2;
    }
    *to = '\0';
    return NH_OK;
}

static nh_status take_query(reading *self, char *query, nh_error *err) {
    for (char *value; (value = strsep(&query, "&"));) {
        const char *name = strsep(&value, "=");
        if (value)
            NH_TRY(decode(value, err));
        if (!*name || take_property(self, (nh_option){name, value ? value : ""}))
            continue;
        /* What has no value is likely the end of a password with an & in it. */
        if (!value)
            return nh_fail(err, "INVALID_URL", "the JDBC URL has a property with no value; write an & as %%26");
        return nh_fail(err, "UNSUPPORTED_OPTION", "the property \"%s\" of the JDBC URL is not supported", name);
    }
    return NH_OK;
}

/* Makes it libpq's. Its properties override the options. */
static nh_status take_url(reading *self, nh_error *err) {
    if (!self->url)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "JDBC needs the option \"url\"");
    if (strncmp(self->url, "jdbc:", strlen("jdbc:")) != 0)
        return nh_fail(err, "INVALID_URL", "a JDBC URL starts with " PREFIX);
    const char *kind = self->url + strlen("jdbc:");
    if (strncmp(self->url, PREFIX, strlen(PREFIX)) != 0)
        return nh_fail(err, "UNSUPPORTED_FEATURE", "jdbc:%.*s URLs are not supported; only " PREFIX " is",
                       (int)strcspn(kind, ":/@?;"), kind);
    const char *place = self->url + strlen(PREFIX);
    bool has_host = strncmp(place, "//", 2) == 0;
    char *rest = nh_arena_printf(self->arena, "postgresql:%s%s", has_host ? "" : "//localhost/",
                                 place + (!has_host && *place == '/'));
    NH_TRY(nh_check_allocated(rest, err));
    self->url = strsep(&rest, "?");
    return take_query(self, rest, err);
}

static nh_status add_search_path(reading *self, nh_error *err) {
    nh_option *options = setting_named(self, "options");
    nh_bytes text = {0};
    nh_bytes_printf(&text, "%s -c search_path=", options->value ? options->value : "");
    for (const char *next = self->schema; *next; next++)
        nh_bytes_printf(&text, "%s%c", isspace((unsigned char)*next) || *next == '\\' ? "\\" : "", *next);
    return nh_bytes_finish(&text, self->arena, &options->value, err);
}

nh_status nh_jdbc_warehouse(nh_tables *tables, nh_arena *scratch, nh_options options, const nh_option_slot *slots,
                            size_t slot_count, const char *action, nh_warehouse **out, nh_error *err) {
    reading self = {.arena = scratch};
    for (size_t i = 0; i < options.count; i++) {
        if (strcasecmp(options.items[i].name, "url") == 0)
            self.url = options.items[i].value;
        else if (!take_property(&self, options.items[i]))
            NH_PUSH(scratch, self.rest, self.rest_count, options.items[i], err);
    }
    NH_TRY(take_url(&self, err));
    NH_TRY(nh_options_match((nh_options){self.rest, self.rest_count}, slots, slot_count, action, err));
    bool ssl = self.ssl != NULL;
    if (ssl && *self.ssl)
        NH_TRY(nh_option_boolean("ssl", self.ssl, &ssl, err));
    if (ssl && !setting_named(&self, "sslmode")->value)
        setting_named(&self, "sslmode")->value = "verify-full";
    if (self.schema)
        NH_TRY(add_search_path(&self, err));
    return nh_warehouses_add(tables->warehouses, self.url, (nh_options){self.settings, self.setting_count}, out, err);
}

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

static bool is_name_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80); }

/* Copies one part to *to, and gives what follows it; NULL if there is no part. */
static const char *read_part(const char *from, char **to) {
    if (*from != '"') {
        const char *start = from;
        for (; is_name_character(*from); from++)
            *(*to)++ = (char)(*from >= 'A' && *from <= 'Z' ? *from - 'A' + 'a' : *from);
        return from > start ? from : NULL;
    }
    for (from++; *from; from++) {
        if (*from == '"' && *++from != '"')
            return from;
        *(*to)++ = *from;
    }
    return NULL;
}

nh_status nh_jdbc_table_name(nh_arena *arena, const char *text, nh_table_name *out, nh_error *err) {
    const char **parts = NULL;
    size_t count = 0;
    char *to;
    NH_NEW(arena, to, strlen(text) + 1, err);
    *out = (nh_table_name){0};
    do {
        NH_PUSH(arena, parts, count, to, err);
        if (!(text = read_part(skip_spaces(text), &to)))
            return NH_OK;
        to++;
        text = skip_spaces(text);
    } while (*text == '.' && text++);
    if (!*text)
        *out = (nh_table_name){parts, count};
    return NH_OK;
}

/* Each piece of the user's SQL ends its line, in case it ends in a comment. */
static nh_status write_query(nh_arena *arena, const char *source, nh_names predicates, const char **out,
                             nh_error *err) {
    nh_bytes text = {0};
    if (predicates.count == 0)
        nh_bytes_printf(&text, "SELECT * FROM %s\n", source);
    for (size_t i = 0; i < predicates.count; i++)
        nh_bytes_printf(&text, "%s(SELECT * FROM %s\nWHERE %s\n)", i > 0 ? " UNION ALL " : "", source,
                        predicates.items[i]);
    return nh_bytes_finish(&text, arena, out, err);
}

static nh_status describe_source(nh_tables *tables, nh_warehouse *warehouse, const char *source, const char *query,
                                 nh_names predicates, nh_table **out, nh_error *err) {
    nh_table_name name = {0};
    if (query && predicates.count > 0)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "predicates go with \"dbtable\", not with \"query\"");
    if (source && predicates.count == 0)
        NH_TRY(nh_jdbc_table_name(tables->arena, source, &name, err));
    if (name.count > 0) {
        NH_TRY(nh_table_describe(warehouse, tables->arena, name, out, err));
        return *out ? NH_OK : nh_fail(err, "TABLE_OR_VIEW_NOT_FOUND", "there is no table %s", source);
    }
    if (source)
        NH_TRY(write_query(tables->arena, source, predicates, &query, err));
    else
        NH_TRY(nh_check_allocated(query = nh_arena_printf(tables->arena, "%s", query), err));
    return nh_table_describe_query(warehouse, tables->arena, query, out, err);
}

/* They are on, and the session's own setting is the way to turn them off. */
static nh_status check_switch(nh_option_slot slot, nh_error *err) {
    bool is_on = true;
    if (*slot.value)
        NH_TRY(nh_option_boolean(slot.name, *slot.value, &is_on, err));
    return is_on ? NH_OK
                 : nh_fail(err, "UNSUPPORTED_OPTION", "%s=false is not supported; give the session pushdown=\"never\"",
                           slot.name);
}

nh_status nh_jdbc_read(nh_tables *tables, nh_arena *scratch, nh_options options, nh_names predicates,
                       const nh_relation **out, nh_error *err) {
    const char *source = NULL, *query = NULL, *switches[6] = {0};
    const nh_option_slot slots[] = {{"pushDownPredicate", &switches[0]},
                                    {"pushDownAggregate", &switches[1]},
                                    {"pushDownLimit", &switches[2]},
                                    {"pushDownOffset", &switches[3]},
                                    {"pushDownTableSample", &switches[4]},
                                    {"pushDownJoin", &switches[5]},
                                    {"dbtable", &source},
                                    {"query", &query}};
    nh_warehouse *warehouse;
    NH_TRY(nh_jdbc_warehouse(tables, scratch, options, slots, NH_COUNT_OF(slots), "reading by JDBC", &warehouse, err));
    for (size_t i = 0; i < NH_COUNT_OF(switches); i++)
        NH_TRY(check_switch(slots[i], err));
    if (!source == !query)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "JDBC needs either the option \"dbtable\" or \"query\"");
    nh_table *table;
    NH_TRY(describe_source(tables, warehouse, source, query, predicates, &table, err));
    return nh_tables_relation(tables, table, out, err);
}

/* A write is one transaction whatever "isolationLevel" asks for. */
nh_status nh_jdbc_write(nh_tables *tables, nh_arena *scratch, nh_options options, nh_table_write *write,
                        nh_error *err) {
    const char *target = NULL, *truncate = "false", *cascade = "false", *types = NULL, *isolation;
    const nh_option_slot slots[] = {{"dbtable", &target},
                                    {"truncate", &truncate},
                                    {"cascadeTruncate", &cascade},
                                    {"createTableColumnTypes", &types},
                                    {"isolationLevel", &isolation}};
    NH_TRY(nh_jdbc_warehouse(tables, scratch, options, slots, NH_COUNT_OF(slots), "writing by JDBC", &write->warehouse,
                             err));
    bool truncates, cascades;
    NH_TRY(nh_option_boolean("truncate", truncate, &truncates, err));
    NH_TRY(nh_option_boolean("cascadeTruncate", cascade, &cascades, err));
    if (cascades)
        return nh_fail(err, "UNSUPPORTED_OPTION", "cascadeTruncate=true is not supported");
    nh_table_name name = {0};
    NH_TRY(target ? nh_jdbc_table_name(scratch, target, &name, err) : NH_OK);
    if (name.count == 0)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "writing by JDBC needs the name of a table as \"dbtable\"");
    write->name = (nh_names){name.parts, name.count};
    write->matching = NH_MATCH_SOME_NAMES;
    if (truncates && write->mode == NH_SAVE_REPLACE)
        write->mode = NH_SAVE_OVERWRITE;
    return types ? nh_sql_definitions(scratch, types, &write->definitions, err) : NH_OK;
}
