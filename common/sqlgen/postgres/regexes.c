#include "sqlgen/postgres/postgres.h"
const nh_spelling_table nh_postgres_regexes = {NULL, 0};
