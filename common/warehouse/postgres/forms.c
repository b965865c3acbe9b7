/* forms.c: the table of forms. */
#include "warehouse/postgres/forms.h"

/* Of the kinds that share a form, the one that holds all its values comes first. */
static const nh_pg_form forms[] = {
    {"boolean", NH_BOOLEAN, NH_PG_BOOL, 1000},
    {"smallint", NH_INT16, NH_PG_INT2, 1005},
    {"smallint", NH_INT8, NH_PG_INT2, 1005},
    {"integer", NH_INT32, NH_PG_INT4, 1007},
    {"bigint", NH_INT64, NH_PG_INT8, 1016},
    {"real", NH_FLOAT, NH_PG_FLOAT4, 1021},
    {"double precision", NH_DOUBLE, NH_PG_FLOAT8, 1022},
    {"numeric", NH_DECIMAL, NH_PG_NUMERIC, 1231},
    {"text", NH_STRING, NH_PG_TEXT, 1009},
    {"bytea", NH_BINARY, NH_PG_BYTEA, 1001},
    {"date", NH_DATE, NH_PG_DATE, 1182},
    {"timestamptz", NH_TIMESTAMP, NH_PG_TIMESTAMPTZ, 1185},
    {"timestamp", NH_TIMESTAMP_NTZ, NH_PG_TIMESTAMP, 1115},
    {"interval", NH_INTERVAL, NH_PG_INTERVAL, 1187},
    {"interval", NH_YEAR_MONTH, NH_PG_INTERVAL, 1187},
    {"interval", NH_DAY_TIME, NH_PG_INTERVAL, 1187},
};

const nh_pg_form *nh_pg_form_of(nh_kind kind) {
    for (size_t i = 0; i < NH_COUNT_OF(forms); i++)
        if (forms[i].kind == kind)
            return &forms[i];
    return NULL;
}

const nh_pg_form *nh_pg_form_with_oid(Oid oid) {
    for (size_t i = 0; i < NH_COUNT_OF(forms); i++)
        if (forms[i].oid == oid)
            return &forms[i];
    return NULL;
}
