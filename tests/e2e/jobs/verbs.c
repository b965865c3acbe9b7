/* Runs the case that its argument names, and prints the resulting rows. test_c_api.py says what is expected. */
#include <inttypes.h>
#include <nohassle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

NH_MAP(describe, (nh_str name, int64_t n, double x, bool flag),
       (nh_str label, int64_t twice, double half, bool other)) {
    nh_emit(nh_sprintf("%.*s has %" PRId64 " of them", NH_STR_ARGS(name), n), 2 * n, x / 2, !flag);
}

NH_MAP(swap_nulls, (nh_maybe_str name, nh_maybe_int64 n), (nh_maybe_str was_null, nh_maybe_double root)) {
    nh_emit((nh_maybe_str){!name.present, nh_cstr("a string that is long")}, (nh_maybe_double){!n.present, 0.5});
}

NH_MAP(square, (int64_t n), (int64_t result)) { nh_emit(n * n); }

NH_FILTER(is_ann, (nh_str name)) { return nh_str_equal(name, nh_cstr("ann")); }

NH_FLAT_MAP(count_up, (int64_t n), (nh_str text)) {
    char buffer[40];
    for (int64_t i = 0; i < n; i++)
        nh_emit((nh_str){buffer, snprintf(buffer, sizeof buffer, "from a reused buffer %" PRId64, i)});
}

NH_REDUCE(join, (nh_str text, int64_t parts)) {
    nh_emit(nh_sprintf("%.*s,%.*s", NH_STR_ARGS(a.text), NH_STR_ARGS(b.text)), a.parts + b.parts);
}

NH_REDUCE(swap_in_last, (nh_str first, nh_str last)) { nh_emit(a.first, b.last); }

NH_REDUCE(largest, (int64_t n)) {
    if (b.n > a.n)
        nh_emit(b.n);
}

NH_REDUCE(last_even_if_null, (nh_maybe_int64 n)) { nh_emit(b.n); }

NH_FILTER(refuses, (int64_t id)) {
    if (id == 4321)
        nh_raise("cannot take %" PRId64, id);
    return false;
}

NH_MAP(emits_twice, (int64_t id), (int64_t n)) {
    nh_emit(id);
    nh_emit(id);
}

NH_MAP(first_byte, (nh_str name), (nh_str byte)) { nh_emit((nh_str){name.data, 1}); }

static nh_frame *people(nh_session *session) {
    return nh_sql(session, "SELECT * FROM VALUES ('ann', 3, 1.5D, true), (NULL, 2, 1D, true), ('émile', NULL, 1D, "
                           "false), ('ann', 1, -4D, false) AS t(name, n, x, flag)");
}

static nh_frame *digits(nh_session *session) {
    return nh_map(nh_range(session, 0, 3000), "id % 3 AS k, id AS text, 1 AS parts, id AS first, id AS last");
}

static nh_frame *recover(nh_session *session) {
    nh_frame *good = people(session);
    nh_show(nh_select(good, "nmae"), 5);
    puts(nh_error_condition(session));
    nh_clear_error(session);
    return nh_limit(nh_select(good, "name"), 1);
}

static nh_frame *read_values(nh_session *session) {
    nh_rows *rows = nh_collect(nh_sql(session, "SELECT 7 AS i, 2.25 AS d, true AS b, CAST(NULL AS int) AS n"));
    while (nh_next(rows))
        printf("%" PRId64 " %g %g %d %d %" PRId64 "\n", nh_get_int64(rows, 0), nh_get_double(rows, 0),
               nh_get_double(rows, 1), nh_get_bool(rows, 2), nh_is_null(rows, 3), nh_count(people(session)));
    nh_rows *endless = nh_collect(nh_range(session, 0, 1000000000));
    for (int i = 0; i < 2 && nh_next(endless); i++)
        printf("%" PRId64 " counted %" PRId64 "\n", nh_get_int64(endless, 0), nh_count(people(session)));
    nh_stop(endless);
    return nh_range(session, 0, 0);
}

static nh_frame *misread(nh_session *session) {
    nh_frame *frame = people(session);
    nh_rows *rows = nh_collect(frame);
    while (nh_next(rows))
        nh_get_int64(rows, 0);
    return frame;
}

static nh_frame *write_files(nh_session *session) {
    nh_frame *frame = nh_select(people(session), "name, n");
    nh_show(frame, 1);
    nh_persist(frame, "text");
    nh_write_parquet(frame, "parquet", "compression=zstd");
    nh_write_csv(nh_read_parquet(session, "parquet"), "csv", "sep=;");
    return nh_read_csv(session, "csv", "sep=;", "schema=name string, n double");
}

#define CASE(name, frame)                                                                                              \
    if (strcmp(which, name) == 0)                                                                                      \
    return frame

static nh_frame *halves(nh_session *s) { return nh_select(nh_range(s, 0, 6), "id div 2 AS id, id % 2 AS odd"); }
static nh_frame *ids(nh_session *s) { return nh_drop(halves(s), "odd"); }
static nh_frame *by_id(nh_frame *frame) { return nh_order_by(frame, "id"); }

static nh_frame *joined_to_itself(nh_session *s) {
    nh_frame *numbers = nh_cache(nh_range(s, 0, 3));
    nh_frame *pairs = nh_join(nh_alias(numbers, "a"), nh_broadcast(nh_alias(numbers, "b")), "left", "a.id = b.id + 1");
    return nh_order_by(nh_select(pairs, "a.id AS id, b.id AS before"), "id");
}

static nh_frame *through_a_view(nh_session *s) {
    nh_view(nh_with_column(halves(s), "r", "rank() OVER (PARTITION BY odd ORDER BY id DESC)"), "ranked");
    return nh_sql(s, "SELECT id, odd FROM ranked WHERE r = 1 ORDER BY odd");
}

static nh_frame *make_relational_frame(nh_session *s, const char *which) {
    CASE("join", joined_to_itself(s));
    CASE("join using", by_id(nh_join_using(nh_range(s, 1, 5), ids(s), "left_anti", "id")));
    CASE("view", through_a_view(s));
    CASE("union", nh_offset(nh_union(nh_range(s, 0, 2), nh_range(s, 1, 3)), 1));
    CASE("by name", nh_union_by_name(nh_sql(s, "SELECT 1 a, 2 b"), nh_sql(s, "SELECT 3 b, 4 a")));
    CASE("intersect",
         by_id(nh_union(nh_intersect(ids(s), nh_range(s, 2, 9)), nh_intersect_all(ids(s), nh_limit(ids(s), 2)))));
    CASE("except", by_id(nh_union(nh_except(ids(s), nh_range(s, 0, 2)), nh_except_all(ids(s), nh_range(s, 0, 9)))));
    CASE("distinct", by_id(nh_union(nh_distinct(ids(s)), nh_drop(nh_drop_duplicates(halves(s), "odd"), "id"))));
    CASE("rollup", nh_order_by(nh_aggregate(nh_rollup(halves(s), "odd"), "count(*) AS n"), "odd"));
    CASE("cube", nh_reduce(nh_aggregate(nh_cube(halves(s), "id, odd"), "count(*)"), "count(*) AS n"));
    CASE("pivot", by_id(nh_aggregate(nh_pivot(nh_group_by(halves(s), "id"), "odd", NULL), "sum(id + odd)")));
    CASE("unpivot", nh_unpivot(nh_sql(s, "SELECT 1 k, 2 a, 3 b"), "k", "a, b", "name", "value"));
    CASE("sample", nh_reduce(nh_sample(nh_range(s, 0, 10000), 0.5, 7), "count(*) BETWEEN 4700 AND 5300 AS half"));
    CASE("partitions",
         nh_sort_within_partitions(nh_coalesce(nh_repartition(nh_range(s, 0, 3), 3, "id"), 1), "id DESC"));
    CASE("join kind", nh_join(ids(s), ids(s), "sideways", NULL));
    abort();
}

static nh_frame *make_frame(nh_session *s, const char *which) {
    CASE("sql steps",
         nh_sort(nh_filter(nh_flat_map(nh_map(nh_range(s, 1, 4), "id * 11 AS n"), "words(concat(n, ' ', n + 1)) AS w"),
                           "w <> '22'"),
                 "w DESC"));
    CASE("map", nh_map(people(s), describe));
    CASE("nullable", nh_map(people(s), swap_nulls));
    CASE("with column", nh_select(nh_with_column(people(s), "x", square), "name, x"));
    CASE("with columns", nh_select(nh_with_columns(nh_with_columns(people(s), count_up), "-n AS n"), "n, text"));
    CASE("filter", nh_select(nh_where(people(s), is_ann), "n"));
    CASE("many", nh_reduce(nh_flat_map(nh_sql(s, "SELECT 100000 AS n"), count_up), "count(*), max(text)"));
    CASE("order", nh_sort(nh_reduce_by_key(digits(s), "k", join), "k"));
    CASE("ends", nh_sort(nh_aggregate(nh_group_by(digits(s), "k"), swap_in_last), "k"));
    CASE("reduce nulls", nh_sort(nh_reduce_by_key(people(s), "name", largest), "name"));
    CASE("reduce nullable", nh_reduce(nh_limit(people(s), 3), last_even_if_null));
    CASE("reduce nothing", nh_reduce(nh_filter(digits(s), "k > 5"), join));
    CASE("recover", recover(s));
    CASE("values", read_values(s));
    CASE("files", write_files(s));
    CASE("widened", nh_reduce(nh_with_column(nh_read_csv(s, "in.csv"), "n", square), "max(n)"));
    CASE("raise", nh_filter(nh_range(s, 0, 10000), refuses));
    CASE("twice", nh_map(nh_range(s, 0, 10), emits_twice));
    CASE("half a character", nh_map(people(s), first_byte));
    CASE("wrong kind", nh_filter(people(s), square));
    CASE("missing input", nh_map(nh_range(s, 0, 10), square));
    CASE("fraction", nh_map(nh_sql(s, "SELECT 1.5D AS n"), square));
    CASE("first error", nh_sort(nh_limit(nh_where(people(s), "nmae = 'x'"), -1), "("));
    CASE("misread", misread(s));
    return make_relational_frame(s, which);
}

int main(int argc, char **argv) {
    nh_session *session = nh_open();
    nh_rows *rows = nh_collect(make_frame(session, argv[argc - 1]));
    for (size_t i = 0; !nh_error_message(session) && i < nh_column_count(rows); i++)
        printf("%s%c", nh_column_name(rows, i), i + 1 < nh_column_count(rows) ? '|' : '\n');
    while (nh_next(rows))
        for (size_t i = 0; i < nh_column_count(rows); i++)
            printf("%s%c", nh_is_null(rows, i) ? "-" : nh_get_str(rows, i).data,
                   i + 1 < nh_column_count(rows) ? '|' : '\n');
    return nh_close(session);
}
