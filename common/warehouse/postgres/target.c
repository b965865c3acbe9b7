/* target.c: see target.h. */
#include "warehouse/postgres/target.h"
#include "warehouse/postgres/driver.h"
#include "warehouse/postgres/forms.h"
#include <stdlib.h>

enum { TAKES_COPY, REACTS, CASCADES_TO };
static const char table_query[] =
    "WITH RECURSIVE family(id) AS (SELECT $1::pg_catalog.regclass::oid"
    "  UNION SELECT d.next FROM family, LATERAL (SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = id"
    "   UNION SELECT refobjid FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend ON objid = r.oid"
    "    AND classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass"
    "    AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass WHERE ev_class = id) d(next))"
    " SELECT relkind IN ('r', 'p') AND NOT relhasrules AND NOT pg_catalog.row_security_active(c.oid),"
    "  relkind <> 'r' OR relhasrules OR relhastriggers OR relhassubclass,"
    "  (SELECT conrelid::pg_catalog.regclass FROM pg_catalog.pg_constraint WHERE confdeltype IN ('c', 'n', 'd')"
    "   AND confrelid IN (TABLE family) AND (relkind = 'v' OR conrelid NOT IN (TABLE family)) LIMIT 1)"
    " FROM pg_catalog.pg_class c WHERE c.oid = $1::pg_catalog.regclass";

/* The walk goes through domains, and once from an array to its elements. An oid is read as a number, and only
 * a bigint can be assigned to it. */
enum { NAME, BASE, ELEMENT, IS_ENUM, CAST, IS_FILLED, IS_COMPUTED, IS_FIXED, IS_PINNED, LENGTH };
static const char columns_query[] =
    "WITH RECURSIVE walk(number, depth, base, element) AS ("
    "  SELECT attnum, 0, atttypid, 0::oid FROM pg_catalog.pg_attribute"
    "   WHERE attrelid = $1::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped"
    "  UNION ALL SELECT number, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,"
    "    CASE typtype WHEN 'd' THEN element ELSE typelem END FROM walk JOIN pg_catalog.pg_type t ON t.oid = base"
    "   WHERE typtype = 'd' OR (element = 0 AND typinput = 'pg_catalog.array_in'::pg_catalog.regproc))"
    " SELECT attname, base, element, t.typtype = 'e',"
    "  pg_catalog.format_type(CASE base WHEN 26 THEN 20 ELSE base END, -1)"
    "   || CASE element WHEN 0 THEN '' ELSE '[]' END,"
    "  atthasdef OR attidentity <> '', attgenerated <> '', attgenerated <> '' OR attidentity = 'a',"
    "  relkind <> 'r' OR relhassubclass OR attinhcount > 0 OR attacl IS NOT NULL OR atthasdef"
    "   OR NOT pg_catalog.pg_has_role(relowner, 'USAGE')"
    "   OR EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)"
    "   OR EXISTS (SELECT FROM pg_catalog.pg_depend d WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass"
    "    AND refobjid = c.oid AND refobjsubid = attnum AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint k"
    "     WHERE classid = 'pg_catalog.pg_constraint'::pg_catalog.regclass AND k.oid = objid AND contype = 'n')),"
    "  CASE WHEN atttypid IN (1042, 1043) AND atttypmod > 4 THEN atttypmod - 4 ELSE 0 END"
    " FROM (SELECT DISTINCT ON (number) * FROM walk ORDER BY number, depth DESC) w"
    " JOIN pg_catalog.pg_type t ON t.oid = base JOIN pg_catalog.pg_class c ON c.oid = $1::pg_catalog.regclass"
    " JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum = number ORDER BY number";

static uint32_t number_at(const PGresult *result, int row, int column) {
    return (uint32_t)strtoul(nh_pq.getvalue(result, row, column), NULL, 10);
}

nh_status nh_pg_inspect(nh_pg *pg, nh_arena *arena, nh_table_name name, nh_pg_target *out, nh_error *err) {
    nh_bytes text = {0};
    const char *quoted;
    nh_pg_put_table_name(&text, name);
    NH_TRY(nh_bytes_finish(&text, arena, &quoted, err));
    /* Their estimates are high enough to set off a compilation that takes far longer than they do. */
    nh_pg_step steps[] = {{.sql.text = "SAVEPOINT inspecting"},   {.sql.text = "SET LOCAL jit = off"},
                          {.sql = {table_query, &quoted, 1}},     {.sql = {columns_query, &quoted, 1}},
                          {.sql.text = "ROLLBACK TO inspecting"}, {.sql.text = "RELEASE inspecting"}};
    NH_TRY(nh_pg_run_steps(pg, steps, NH_COUNT_OF(steps), arena, err));
    const PGresult *table = steps[2].result, *rows = steps[3].result;
    *out = (nh_pg_target){
        .takes_copy = nh_pg_is_true(table, 0, TAKES_COPY),
        .reacts = nh_pg_is_true(table, 0, REACTS),
        .cascades_to = nh_pg_text_or_null(table, 0, CASCADES_TO),
    };
    for (int i = 0; i < nh_pq.ntuples(rows); i++) {
        nh_pg_target_column column = {
            .name = nh_pq.getvalue(rows, i, NAME),
            .stored = {number_at(rows, i, BASE), number_at(rows, i, ELEMENT), nh_pg_is_true(rows, i, IS_ENUM)},
            .cast = nh_pq.getvalue(rows, i, CAST),
            .traits = {nh_pg_is_true(rows, i, IS_FILLED), nh_pg_is_true(rows, i, IS_COMPUTED),
                       nh_pg_is_true(rows, i, IS_FIXED), nh_pg_is_true(rows, i, IS_PINNED), number_at(rows, i, LENGTH)},
        };
        NH_PUSH(arena, out->columns, out->column_count, column, err);
    }
    return NH_OK;
}

nh_status nh_pg_check_name(const char *name, nh_error *err) {
    enum { MOST_BYTES = 63 };
    size_t size = strlen(name);
    if (size == 0 || size > MOST_BYTES)
        return nh_fail(err, "INVALID_IDENTIFIER", "a name in PostgreSQL has 1 to %d bytes, and \"%s\" has %zu",
                       MOST_BYTES, name, size);
    return NH_OK;
}

static const nh_type *scalar_of(const nh_type *type) { return type->kind == NH_LIST ? type->fields[0].type : type; }

nh_status nh_pg_define(nh_arena *arena, const nh_column_definition *definition, nh_pg_target_column *out,
                       nh_error *err) {
    const nh_type *type = definition->type, *scalar = scalar_of(type);
    const nh_pg_form *form = nh_pg_form_of(scalar->kind);
    if (!form)
        return nh_fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                       "the column \"%s\" is %s, which PostgreSQL does not have; %s", definition->name,
                       nh_type_label(type).text, nh_type_is_nested(scalar) ? "to_json makes it text" : "cast it");
    *out = (nh_pg_target_column){
        .name = definition->name,
        .stored = {.base = form->oid, .element = scalar == type ? 0 : form->oid},
        .cast = nh_arena_printf(arena, "%s%s", form->name, scalar == type ? "" : "[]"),
    };
    return nh_check_allocated(out->cast, err);
}

void nh_pg_put_defined_type(nh_bytes *sql, const nh_column_definition *definition) {
    const nh_type *scalar = scalar_of(definition->type);
    if (definition->length)
        nh_bytes_printf(sql, "%s(%zu)", definition->is_padded ? "char" : "varchar", definition->length);
    else
        nh_bytes_put(sql, nh_pg_form_of(scalar->kind)->name);
    if (scalar->kind == NH_DECIMAL)
        nh_bytes_printf(sql, "(%d,%d)", scalar->precision, scalar->scale);
    if (nh_type_is_ansi_interval(scalar))
        nh_bytes_put(sql, scalar->kind == NH_YEAR_MONTH ? " year to month" : " day to second");
    if (scalar != definition->type)
        nh_bytes_put(sql, "[]");
}
