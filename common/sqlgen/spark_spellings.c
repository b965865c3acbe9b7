/* spark_spellings.c: Spark's expressions. */
#include "sqlgen/spelling.h"

static nh_status write_type(NH_UNUSED nh_arena *arena, NH_UNUSED const nh_type *type, NH_UNUSED const char **out,
                            nh_error *err) {
    return nh_refuse(err, "Spark's expressions are not implemented");
}
static nh_status write_literal(nh_arena *arena, const nh_vector *vector, NH_UNUSED size_t row, nh_piece *out,
                               nh_error *err) {
    return write_type(arena, vector->type, &out->sql.text, err);
}
static const nh_spelling_table *const tables[] = {NULL};
const nh_spellings nh_spark_spellings = {"Spark", tables, write_type, write_literal, NULL};
