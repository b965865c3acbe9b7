/* columns.c: which of our types each column has, and the SQL that reads it as that. */
#include "warehouse/postgres/driver.h"
#include "warehouse/postgres/forms.h"
#include <stdlib.h>

/* Spark's scale for a numeric that declares none. */
enum { USUAL_SCALE = 18, MODIFIER_OFFSET = 4 };

#define HAS_MONTHS "date_trunc('month', $1) <> interval '0'"

/* How one value, a column's or an element's, is read. With neither `cast` nor `pattern` it is read as it is. */
typedef struct {
    const nh_type *type;
    nh_storage storage;
    bool cast;           /* To its type's form. */
    const char *pattern; /* SQL in which $1 is the value. */
    bool may_raise;
} reading;

static const char *form_name(const nh_type *type) { return nh_pg_form_of(type->kind)->name; }

/* SQL that fails with UNREADABLE_VALUE. `shown` depends on the row, so the planner cannot raise it early. */
static nh_status write_refusal(nh_arena *arena, const char *column, const char *reason, const char *shown,
                               const char *type, const char **out, nh_error *err) {
    char *message = nh_arena_printf(arena, NH_PG_UNREADABLE "column \"%s\" %s: ", column, reason);
    NH_TRY(nh_check_allocated(message, err));
    for (char *dollar = message; (dollar = strchr(dollar, '$'));) /* It would be taken for the value. */
        *dollar = '?';
    nh_bytes sql = {0};
    nh_bytes_put(&sql, "CAST(");
    nh_pg_put_literal(&sql, message);
    nh_bytes_printf(&sql, " || %s AS %s)", shown, type);
    return nh_bytes_finish(&sql, arena, out, err);
}

/* For a numeric whose declaration does not promise that it fits. NaN is above every number. */
static nh_status read_loose_number(nh_arena *arena, const char *column, int scale, reading *out, nh_error *err) {
    const char *refusal;
    NH_TRY(
        write_refusal(arena, column, "has a number that its decimal type cannot hold", "$1", "numeric", &refusal, err));
    *out = (reading){nh_type_decimal(NH_MAX_PRECISION, scale), NH_STORED_DECIMAL, .may_raise = true};
    out->pattern = nh_arena_printf(arena, "CASE WHEN min_scale($1) > %d OR abs($1) >= 1e%d THEN %s ELSE $1 END", scale,
                                   NH_MAX_PRECISION - scale, refusal);
    return nh_check_allocated(out->pattern, err);
}

static nh_status read_number(nh_arena *arena, const char *column, int modifier, reading *out, nh_error *err) {
    if (modifier < MODIFIER_OFFSET)
        return read_loose_number(arena, column, USUAL_SCALE, out, err);
    /* The scale is eleven signed bits, and may be negative or above the precision. */
    int precision = (modifier - MODIFIER_OFFSET) >> 16,
        scale = (((modifier - MODIFIER_OFFSET) & 0x7ff) ^ 0x400) - 0x400;
    int whole = precision > scale ? precision - scale : 0;
    scale = scale < 0 ? 0 : scale;
    if (whole + scale > NH_MAX_PRECISION)
        return read_loose_number(arena, column, scale < USUAL_SCALE ? scale : USUAL_SCALE, out, err);
    out->type = nh_type_decimal(whole + scale, scale);
    return NH_OK;
}

/* No type of ours holds both months and days and can be compared, so a column that has both is settled as text. */
static nh_status read_interval(nh_arena *arena, const char *column, int modifier, reading *out, nh_error *err) {
    enum { MONTH = 1 << 1, YEAR = 1 << 2 };
    if (modifier >= 0 && (modifier >> 16 & ~(MONTH | YEAR)) == 0) {
        out->type = nh_type_of(NH_YEAR_MONTH);
        return NH_OK;
    }
    const char *refusal;
    NH_TRY(write_refusal(arena, column, "has months", "$1", "interval", &refusal, err));
    *out = (reading){nh_type_of(NH_DAY_TIME), NH_STORED_OTHER, .may_raise = true};
    out->pattern = nh_arena_printf(arena, "CASE WHEN " HAS_MONTHS " THEN %s ELSE justify_hours($1) END", refusal);
    return nh_check_allocated(out->pattern, err);
}

static reading read_as_text(nh_storage storage, const char *pattern) {
    return (reading){.type = nh_type_of(NH_STRING), .storage = storage, .cast = !pattern, .pattern = pattern};
}

static nh_status read_value(nh_arena *arena, const char *column, Oid oid, int modifier, reading *out, nh_error *err) {
    const nh_pg_form *form = nh_pg_form_with_oid(oid);
    *out = (reading){.storage = NH_STORED_PLAIN};
    switch (oid) {
    case NH_PG_NUMERIC: return read_number(arena, column, modifier, out, err);
    case NH_PG_INTERVAL: return read_interval(arena, column, modifier, out, err);
    case NH_PG_VARCHAR: *out = read_as_text(NH_STORED_PLAIN, NULL); break;
    case NH_PG_UUID: *out = read_as_text(NH_STORED_UUID, NULL); break;
    /* A cast would drop the padding of the first, and add a mask to the second. */
    case NH_PG_BPCHAR: *out = read_as_text(NH_STORED_PADDED, "textin(bpcharout($1))"); break;
    case NH_PG_INET: *out = read_as_text(NH_STORED_OTHER, "abbrev($1)"); break;
    case NH_PG_TIME:
        *out = (reading){nh_type_of(NH_TIMESTAMP_NTZ), NH_STORED_OTHER, .pattern = "(DATE '1970-01-01' + $1)"};
        break;
    case NH_PG_OID: *out = (reading){nh_type_decimal(20, 0), NH_STORED_OTHER, .pattern = "$1::bigint::numeric"}; break;
    default: *out = form ? (reading){.type = nh_type_of(form->kind)} : read_as_text(NH_STORED_OTHER, NULL);
    }
    return NH_OK;
}

static void put_replacing(nh_bytes *sql, const char *pattern, const char *value) {
    for (const char *place; (place = strstr(pattern, "$1")); pattern = place + strlen("$1"))
        nh_bytes_printf(sql, "%.*s%s", (int)(place - pattern), pattern, value);
    nh_bytes_put(sql, pattern);
}

/* Ours have one dimension and start at 1. A slice, like a subquery, makes any array start there. */
static nh_status write_array_reading(nh_arena *arena, reading element, nh_table_column *column, nh_error *err) {
    const char *refusal, *form = nh_arena_printf(arena, "%s[]", form_name(element.type));
    NH_TRY(nh_check_allocated(form, err));
    NH_TRY(write_refusal(arena, column->name, "has several dimensions", "array_dims($1)", form, &refusal, err));
    nh_bytes sql = {0};
    nh_bytes_printf(&sql, "CASE WHEN array_ndims($1) > 1 THEN %s ", refusal);
    if (element.pattern) {
        nh_bytes_put(&sql, "WHEN $1 IS NOT NULL THEN ARRAY(SELECT ");
        put_replacing(&sql, element.pattern, "element");
        nh_bytes_put(&sql, " FROM unnest($1) AS element) END");
    } else {
        nh_bytes_printf(&sql, "ELSE ($1::%s)[:] END", form);
    }
    return nh_bytes_finish(&sql, arena, &column->reading, err);
}

static nh_status apply(nh_arena *arena, reading value, bool is_array, nh_table_column *column, nh_error *err) {
    column->reading_may_raise = value.may_raise;
    column->storage = is_array ? NH_STORED_OTHER : value.storage;
    if (is_array) {
        NH_TRY(nh_type_list(value.type, &column->type, err));
        return write_array_reading(arena, value, column, err);
    }
    column->type = value.type;
    column->reading = value.pattern;
    if (value.pattern || !value.cast)
        return NH_OK;
    column->reading = nh_arena_printf(arena, "$1::%s", form_name(value.type));
    return nh_check_allocated(column->reading, err);
}

enum {
    POSITION,
    NAME,
    STORED_TYPE,
    BASE,
    MODIFIER,
    IS_ARRAY,
    IS_DOMAIN,
    IS_ENUM,
    DIMENSIONS,
    HAS_COLLATION,
    HAS_LOOSE_EQUALITY,
    NEVER_NULL,
    COMMENT,
    COLLATION,
    IS_CITEXT,
    LABEL
};

/* Follows domains, and at most one array, down to a base type. An enum's column has a row for each label. */
static const char columns_query[] =
    "WITH RECURSIVE col(n, name, type, modifier, dimensions, coll, never_null, comment) AS (%s),"
    " chain(n, depth, type, modifier, is_array, dimensions) AS ("
    "  SELECT n, 0, type, modifier, false, dimensions::int FROM col UNION ALL"
    "  SELECT n, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,"
    "   CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, is_array OR typtype <> 'd',"
    "   greatest(dimensions, typndims)"
    "  FROM chain JOIN pg_type t ON t.oid = type"
    "  WHERE typtype = 'd' OR NOT is_array AND typinput = 'pg_catalog.array_in'::regproc),"
    " base AS (SELECT DISTINCT ON (n) * FROM chain ORDER BY n, depth DESC)"
    " SELECT n, name, format_type(col.type, col.modifier), base.type, base.modifier, is_array, depth > is_array::int,"
    "  typtype = 'e', base.dimensions,"
    "  coalesce(coll NOT IN (0, 100), typcollation <> 0),"
    "  (coll IS NOT NULL OR typcollation <> 0) AND EXISTS (SELECT FROM pg_collation"
    "   WHERE NOT collisdeterministic AND oid = coalesce(coll, oid)),"
    "  never_null, comment, coalesce(coll, 0), typname = 'citext', enumlabel"
    " FROM col JOIN base USING (n) JOIN pg_type t ON t.oid = base.type"
    " LEFT JOIN pg_enum ON enumtypid = col.type ORDER BY n, enumsortorder";

static long integer_at(const PGresult *result, int row, int column) {
    return strtol(nh_pq.getvalue(result, row, column), NULL, 10);
}

static nh_status describe_column(nh_arena *arena, const PGresult *result, int row, nh_table_column *column,
                                 nh_error *err) {
    *column = (nh_table_column){.name = nh_pq.getvalue(result, row, NAME),
                                .stored_type = nh_pq.getvalue(result, row, STORED_TYPE),
                                .has_collation = nh_pg_is_true(result, row, HAS_COLLATION),
                                .has_loose_equality = nh_pg_is_true(result, row, HAS_LOOSE_EQUALITY),
                                .collation = (uint32_t)integer_at(result, row, COLLATION),
                                .never_null = nh_pg_is_true(result, row, NEVER_NULL),
                                .comment = nh_pg_text_or_null(result, row, COMMENT)};
    if (integer_at(result, row, DIMENSIONS) > 1)
        return apply(arena, read_as_text(NH_STORED_OTHER, NULL), false, column, err);
    reading value;
    NH_TRY(read_value(arena, column->name, (Oid)integer_at(result, row, BASE), (int)integer_at(result, row, MODIFIER),
                      &value, err));
    value.cast |= nh_pg_is_true(result, row, IS_DOMAIN);
    if (nh_pg_is_true(result, row, IS_CITEXT)) {
        value.storage = NH_STORED_PLAIN;
        column->has_loose_equality = true;
    }
    /* A domain over an enum has none of its operators. */
    if (nh_pg_is_true(result, row, IS_ENUM) && !nh_pg_is_true(result, row, IS_DOMAIN))
        value.storage = NH_STORED_LABEL;
    return apply(arena, value, nh_pg_is_true(result, row, IS_ARRAY), column, err);
}

nh_status nh_pg_describe_columns(nh_pg *pg, nh_arena *arena, nh_sql_text source, nh_table *table, nh_error *err) {
    const PGresult *result;
    source.text = nh_arena_printf(arena, columns_query, source.text);
    NH_TRY(nh_check_allocated(source.text, err));
    NH_TRY(nh_pg_ask(pg, (nh_pg_step){.sql = source}, arena, &result, err));
    nh_table_column *columns = NULL;
    const char **labels;
    NH_NEW(arena, labels, (size_t)nh_pq.ntuples(result), err);
    for (int row = 0; row < nh_pq.ntuples(result); row++) {
        if (row == 0 || integer_at(result, row, POSITION) != integer_at(result, row - 1, POSITION)) {
            nh_table_column column;
            NH_TRY(describe_column(arena, result, row, &column, err));
            column.labels = labels + row;
            NH_PUSH(arena, columns, table->column_count, column, err);
        }
        labels[row] = nh_pg_text_or_null(result, row, LABEL);
        columns[table->column_count - 1].label_count += labels[row] != NULL;
    }
    table->columns = columns;
    const char *encoding = nh_pq.parameterStatus(pg->pq, "server_encoding");
    if (encoding && strcmp(encoding, "UTF8") != 0)
        table->why_only_read = "the database's encoding is not UTF8, so it orders and measures text in another way";
    return NH_OK;
}

static const nh_type *value_type(const nh_table_column *column) {
    return column->type->kind == NH_LIST ? column->type->fields[0].type : column->type;
}

/* Two aggregates for a column: the most digits after and before the point or, of intervals, whether any has months. */
static void put_survey(nh_bytes *sql, const nh_table_column *column, const char *name) {
    static const char *const of_numbers[] = {
        "min_scale($1)", "CASE WHEN abs($1) >= 1 AND min_scale($1) IS NOT NULL THEN length(trunc(abs($1))::text) END"};
    static const char *const of_intervals[] = {"(" HAS_MONTHS ")::int", "0"};
    bool is_array = column->type->kind == NH_LIST;
    for (size_t i = 0; i < 2; i++) {
        nh_bytes_put(sql, is_array ? ", max((SELECT max(" : ", max(");
        put_replacing(sql, (value_type(column)->kind == NH_DECIMAL ? of_numbers : of_intervals)[i],
                      is_array ? "element" : name);
        nh_bytes_printf(sql, is_array ? ") FROM unnest(%s) AS element))" : ")", name);
    }
}

/* The nearest scale that holds every value. If there is none, only the jobs that read the column fail. */
static int settled_scale(long scale, long places, long whole) {
    if (places + whole > NH_MAX_PRECISION)
        return (int)scale;
    return (int)(scale < places ? places : scale + whole > NH_MAX_PRECISION ? NH_MAX_PRECISION - whole : scale);
}

static nh_status settle_column(nh_arena *arena, const PGresult *result, int first, nh_table_column *column,
                               nh_error *err) {
    const nh_type *type = value_type(column);
    reading value = read_as_text(NH_STORED_OTHER, NULL);
    if (type->kind == NH_DECIMAL) {
        int scale = settled_scale(type->scale, integer_at(result, 0, first), integer_at(result, 0, first + 1));
        NH_TRY(read_loose_number(arena, column->name, scale, &value, err));
    } else if (!integer_at(result, 0, first)) {
        NH_TRY(read_interval(arena, column->name, -1, &value, err));
    }
    value.may_raise = false;
    return apply(arena, value, column->type->kind == NH_LIST, column, err);
}

static nh_status quote_name(nh_arena *arena, const char *name, const char **out, nh_error *err) {
    nh_bytes quoted = {0};
    nh_pg_put_identifier(&quoted, name);
    return nh_bytes_finish(&quoted, arena, out, err);
}

/* Settles columns [first, end) in one scan. */
static nh_status settle_columns(nh_pg *pg, nh_arena *arena, const nh_table *table, nh_table_column *first,
                                const nh_table_column *end, nh_error *err) {
    const char **names;
    NH_NEW(arena, names, (size_t)(end - first), err);
    bool any = false;
    for (const nh_table_column *column = first; column < end; column++) {
        NH_TRY(quote_name(arena, column->name, &names[column - first], err));
        any |= column->reading_may_raise;
    }
    if (!any)
        return NH_OK;
    nh_bytes sql = {0};
    nh_bytes_put(&sql, "SELECT 0");
    for (const nh_table_column *column = first; column < end; column++)
        if (column->reading_may_raise)
            put_survey(&sql, column, names[column - first]);
    nh_pg_put_from(&sql, table);
    nh_pg_step step = {0};
    const PGresult *result;
    NH_TRY(nh_bytes_finish(&sql, arena, &step.sql.text, err));
    NH_TRY(nh_pg_ask(pg, step, arena, &result, err));
    int position = 1;
    for (nh_table_column *column = first; column < end; column++) {
        if (!column->reading_may_raise)
            continue;
        NH_TRY(settle_column(arena, result, position, column, err));
        position += 2;
    }
    return NH_OK;
}

nh_status nh_pg_settle(nh_connection *connection, nh_arena *arena, const nh_table *table, nh_table **out,
                       nh_error *err) {
    nh_pg *pg = nh_pg_of(connection);
    nh_table_column *columns = nh_arena_copy(arena, table->columns, table->column_count * sizeof *columns);
    NH_TRY(nh_check_allocated(columns, err));
    NH_NEW(arena, *out, 1, err);
    **out = *table;
    (*out)->columns = columns;
    if (settle_columns(pg, arena, table, columns, columns + table->column_count, err) == NH_OK)
        return NH_OK;
    /* A role with a grant on some columns settles those; a table too wide for one query is settled too. */
    if (!nh_error_is(err, "INSUFFICIENT_PERMISSIONS") && !nh_error_is(err, "WAREHOUSE_RAISED"))
        return NH_FAILED;
    for (nh_table_column *column = columns; column < columns + table->column_count; column++)
        if (settle_columns(pg, arena, table, column, column + 1, err) != NH_OK &&
            !nh_error_is(err, "INSUFFICIENT_PERMISSIONS"))
            return NH_FAILED;
    return NH_OK;
}
