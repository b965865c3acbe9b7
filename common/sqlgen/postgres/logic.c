/* logic.c: comparisons, conditions and keys. Text has either the database's collation, under which only the same bytes
 * are equal, or "C", which wins where they meet. So only order needs a COLLATE. */
#include "sqlgen/postgres/postgres.h"

static bool has_one_type(const nh_site *site) {
    nh_kind kind = site->args[0].type->kind;
    return site->args[0].type == site->args[1].type || (kind == NH_DECIMAL && site->args[1].type->kind == kind);
}

static bool holds_floats(const nh_site *site) { return nh_type_is_float(site->args->type->fields[0].type); }

static const nh_spelling rows[] = {
    {"@bytewise", "any", "$1 COLLATE \"C\"", .flags = NH_GIVES_BYTEWISE},
    /* Arrays have no row, since their nulls come last. */
    {"@order", "string", "{bytewise $1}", .flags = NH_SAFE},
    {"@order", "scalar", "$1", .flags = NH_SAFE},
    /* A group of zeros shows the positive one. */
    {"@group", "double", "$1 + 0", .flags = NH_SAFE},
    {"@group", "float", "$1 + 0::real", .flags = NH_SAFE},
    {"@group", "array", "{order $1}", .applies = holds_floats},
    {"@group", "any", "$1", .flags = NH_SAFE},
    /* IS NOT DISTINCT FROM cannot be hashed. */
    {"@same", "scalar scalar", "ARRAY[$1] = ARRAY[$2]", .flags = NH_SAFE},
    {"@as_uuid", "string", "CASE WHEN $1 ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN $1::uuid END",
     .flags = NH_SAFE},
    {"@as_padded", "string", "$1::bpchar COLLATE \"default\"", .flags = NH_SAFE},
    {"@as_decimal", "decimal", "$1", .flags = NH_SAFE},

    {"=", "any any", "$1 = $2", .flags = NH_UNIFIES},
    {"!=", "any any", "$1 <> $2", .flags = NH_UNIFIES},
    {"<=>", "any any", "$1 IS NOT DISTINCT FROM $2", .flags = NH_UNIFIES},
    {"< <= > >=", "scalar scalar", "{order $1} $N $2", .flags = NH_UNIFIES},
    {"in", "any", "false", .flags = NH_SAFE},
    {"in", "scalar scalar*", "$1 IN ($*)", .flags = NH_UNIFIES},
    {"greatest least", "string*", "$N($*)", .flags = NH_GIVES_BYTEWISE, .each = "order"},
    {"greatest least", "scalar*", "$N($*)", .flags = NH_UNIFIES},
    {"nullif", "any any", "nullif($1, $2)", .applies = has_one_type},
    {"nullifzero", "integral|decimal", "nullif($1, 0)", .flags = NH_SAFE},
    {"nullifzero", "floating", "nullif($1, 0::$T)", .flags = NH_SAFE},
    {"zeroifnull", "number", "coalesce($1, 0::$T)", .flags = NH_SAFE},

    {"and", "boolean*", "$*", .joint = " AND "},
    {"or", "boolean*", "$*", .joint = " OR "},
    {"not", "boolean", "NOT $1", .flags = NH_SAFE},
    {"isnull", "any", "$1 IS NULL", .flags = NH_SAFE},
    {"isnotnull", "any", "$1 IS NOT NULL", .flags = NH_SAFE},
    {"case if", "boolean any any*", .flags = NH_UNIFIES, .compose = nh_compose_case},
    {"coalesce nvl", "any*", "coalesce($*)", .flags = NH_UNIFIES},
    {"nvl2", "any any any", "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END", .flags = NH_SAFE},
};
NH_SPELLING_TABLE(nh_postgres_logic, rows);
