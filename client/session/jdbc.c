/* jdbc.c: see jdbc.h. */
#include "session/jdbc.h"
#include "base/text.h"
#include "query/parser.h"
#include "session/tables_state.h"
#include <ctype.h>

/* Spark's options that say only how to move rows, which is ours to decide. */
static const char *const tuning[] = {"driver",        "partitionColumn", "lowerBound",          "upperBound",
                                     "numPartitions", "fetchsize",       "batchsize",           "pushDownAggregate",
                                     "pushDownLimit", "pushDownOffset",  "pushDownTableSample", "pushDownJoin"};

static bool is_tuning(const char *name) {
    for (size_t i = 0; i < NH_COUNT_OF(tuning); i++)
        if (strcasecmp(name, tuning[i]) == 0)
            return true;
    return false;
}

static bool fill_slot(nh_option option, const nh_option_slot *slots, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(option.name, slots[i].name) == 0) {
            *slots[i].value = option.value;
            return true;
        }
    return false;
}

/* As in Spark, every option that is not ours is a property for the driver, which refuses those that it lacks. */
static nh_status find_warehouse(nh_tables *tables, nh_arena *scratch, nh_options options, const nh_option_slot *slots,
                                size_t slot_count, nh_warehouse **out, nh_error *err) {
    const char *url = NULL;
    nh_option *properties = NULL;
    size_t count = 0;
    for (const nh_option *option = options.items; option < options.items + options.count; option++) {
        if (strcasecmp(option->name, "url") == 0)
            url = option->value;
        else if (!fill_slot(*option, slots, slot_count) && !is_tuning(option->name))
            NH_PUSH(scratch, properties, count, *option, err);
    }
    if (!url)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "JDBC needs the option \"url\"");
    return nh_warehouses_add(tables->warehouses, url, (nh_options){properties, count}, out, err);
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

/* Gives no parts if the text is anything but a name in PostgreSQL's own SQL. */
static nh_status read_table_name(nh_arena *arena, const char *text, nh_table_name *out, nh_error *err) {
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
        NH_TRY(read_table_name(tables->arena, source, &name, err));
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

/* Casts the columns that the text defines. As in Spark, a name that is not there is passed over. */
static nh_status apply_schema(nh_arena *arena, const nh_table *table, const char *text, const nh_relation **rows,
                              nh_error *err) {
    nh_column_definitions wanted;
    const nh_term **terms;
    NH_TRY(nh_sql_definitions(arena, text, &wanted, err));
    NH_TAKE(arena, terms, table->column_count, err);
    for (size_t i = 0; i < table->column_count; i++) {
        const nh_term *stored;
        NH_TRY(nh_term_position(arena, i, &stored, err));
        nh_term cast = {.kind = NH_TERM_CAST, .args = {&stored, 1}};
        for (size_t j = 0; j < wanted.count; j++)
            cast.type = nh_names_equal(wanted.items[j].name, table->columns[i].name) ? wanted.items[j].type : cast.type;
        terms[i] = stored;
        NH_TRY(cast.type ? nh_term_make(arena, &cast, &terms[i], err) : NH_OK);
        NH_TRY(nh_term_alias(arena, terms[i], table->columns[i].name, &terms[i], err));
    }
    nh_relation draft = {.kind = NH_RELATION_SELECT, .input = *rows, .terms = {terms, table->column_count}};
    return nh_relation_make(arena, &draft, rows, err);
}

nh_status nh_jdbc_read(nh_tables *tables, nh_arena *scratch, nh_options options, nh_names predicates,
                       const nh_relation **out, nh_error *err) {
    const char *source = NULL, *query = NULL, *schema = "", *pushing = "true";
    const nh_option_slot slots[] = {
        {"dbtable", &source}, {"query", &query}, {"customSchema", &schema}, {"pushDownPredicate", &pushing}};
    nh_warehouse *warehouse;
    bool pushes;
    NH_TRY(find_warehouse(tables, scratch, options, slots, NH_COUNT_OF(slots), &warehouse, err));
    NH_TRY(nh_option_boolean("pushDownPredicate", pushing, &pushes, err));
    if (!source == !query)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "JDBC needs either the option \"dbtable\" or \"query\"");
    nh_table *table;
    NH_TRY(describe_source(tables, warehouse, source, query, predicates, &table, err));
    if (!pushes)
        table->why_only_read = "pushDownPredicate is false";
    NH_TRY(nh_tables_relation(tables, table, out, err));
    return *schema ? apply_schema(tables->arena, table, schema, out, err) : NH_OK;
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
    NH_TRY(find_warehouse(tables, scratch, options, slots, NH_COUNT_OF(slots), &write->warehouse, err));
    bool truncates, cascades;
    NH_TRY(nh_option_boolean("truncate", truncate, &truncates, err));
    NH_TRY(nh_option_boolean("cascadeTruncate", cascade, &cascades, err));
    if (cascades)
        return nh_fail(err, "UNSUPPORTED_OPTION", "cascadeTruncate=true is not supported");
    nh_table_name name = {0};
    NH_TRY(target ? read_table_name(scratch, target, &name, err) : NH_OK);
    if (name.count == 0)
        return nh_fail(err, "ILLEGAL_ARGUMENT", "writing by JDBC needs the name of a table as \"dbtable\"");
    write->name = (nh_names){name.parts, name.count};
    write->matching = NH_MATCH_SOME_NAMES;
    if (truncates && write->mode == NH_SAVE_REPLACE)
        write->mode = NH_SAVE_OVERWRITE;
    return types ? nh_sql_definitions(scratch, types, &write->definitions, err) : NH_OK;
}
