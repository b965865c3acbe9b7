/* dialect.c: the dialects. */
#include "sqlgen/dialect.h"
#include <strings.h>

static const nh_sql_dialect postgres = {
    .name = "postgres",
    .spellings = &nh_postgres_spellings,
    .quote = '"',
    .keywords = " all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean"
                " both case cast char character check coalesce collate collation column concurrently constraint create"
                " cross current_catalog current_date current_role current_schema current_time current_timestamp"
                " current_user dec decimal default deferrable desc distinct do else end except exists extract false"
                " fetch float for foreign freeze from full grant greatest group grouping having ilike in initially"
                " inner inout int integer intersect interval into is isnull join json json_array json_arrayagg"
                " json_exists json_object json_objectagg json_query json_scalar json_serialize json_table json_value"
                " lateral leading least left like limit localtime localtimestamp merge_action national natural nchar"
                " none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay"
                " placing position precision primary real references returning right row select session_user setof"
                " similar smallint some substring symmetric system_user table tablesample then time timestamp to"
                " trailing treat trim true union unique user using values varchar variadic verbose when where window"
                " with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot"
                " xmlserialize xmltable ",
    .longest_name = 63,
    .most_columns = 1664,
    .most_steps = 1000,
    .most_parameters = 65535,
    .most_rows = INT64_MAX,
    .full_join_needs_key = true,
    .series = "generate_series($1, $2, $3)",
    .block_range = "ctid >= $1::tid AND ctid < $2::tid",
    .materialized = "MATERIALIZED",
};

static const nh_sql_dialect spark = {
    .name = "spark",
    .spellings = &nh_spark_spellings,
    .quote = '`',
    .keywords = " all and anti any as authorization between both call case cast check cluster collate collation column"
                " constraint create cross cube current_date current_time current_timestamp current_user distinct"
                " distribute div else end escape except execute exists false fetch filter for foreign from full grant"
                " group grouping having ilike in inner intersect interval into is join lateral leading left like limit"
                " minus natural not null offset on only or order outer overlaps pivot primary qualify recursive"
                " references regexp right rlike rollup select semi session_user some sort sql table tablesample then"
                " time to trailing true union unique unknown unpivot user using values when where window with within ",
    .longest_name = 255,
    .most_columns = SIZE_MAX,
    .most_steps = 1000,
    .most_rows = INT32_MAX,
    .nulls_are_least = true,
    .sorts_by_aliases = true,
    .has_lateral_views = true,
    .series = "explode(sequence($1, $2, $3))",
    .any_order = "1",
};

nh_status nh_sql_dialect_find(const char *name, const nh_sql_dialect **out, nh_error *err) {
    static const struct {
        const char *name;
        const nh_sql_dialect *dialect;
    } known[] = {{"postgres", &postgres}, {"postgresql", &postgres}, {"spark", &spark}};
    for (size_t i = 0; i < NH_COUNT_OF(known); i++) {
        if (strcasecmp(name, known[i].name) == 0) {
            *out = known[i].dialect;
            return NH_OK;
        }
    }
    return nh_fail(err, "UNSUPPORTED_FEATURE", "there is no SQL dialect \"%s\"; use \"postgres\" or \"spark\"", name);
}
