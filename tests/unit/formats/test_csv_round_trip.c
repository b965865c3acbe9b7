/* test_csv_round_trip.c: what the writer writes, the reader reads back, wherever the splits fall. */
#include "base/cpu.h"
#include "files.h"

enum { MOST_COLUMNS = 6 };

static const char *pick(uint64_t *seed, const char *usual, const char *other) {
    return random_below(seed, 3) ? usual : other;
}

static const nh_type *random_schema(uint64_t *seed, const nh_type **types) {
    nh_field fields[MOST_COLUMNS];
    size_t count = 1 + random_below(seed, MOST_COLUMNS);
    for (size_t i = 0; i < count; i++) {
        types[i] = random_type(seed, 0);
        if (types[i]->kind == NH_BINARY || random_below(seed, 3) == 0)
            types[i] = nh_type_of(NH_STRING);
        fields[i] = (nh_field){nh_arena_printf(&arena, "%s%zu", pick(seed, "c", "\"a,\n"), i), types[i]};
    }
    const nh_type *schema;
    assert_ok(nh_type_struct(fields, count, &schema, &test_error));
    return schema;
}

static void round_trip(uint64_t *seed, size_t row_count, size_t longest_split) {
    const nh_type *types[MOST_COLUMNS], *schema = random_schema(seed, types);
    nh_batch batch = random_batch(seed, &arena, types, schema->field_count, row_count), read;
    nh_options options = OPTIONS({"header", pick(seed, "true", "false")},
                                 {"sep", pick(seed, ",", pick(seed, " ", pick(seed, "-", "aa")))},
                                 {"lineSep", pick(seed, "\n", pick(seed, "e", "ee"))}, {"comment", pick(seed, "", "1")},
                                 {"quoteAll", pick(seed, "false", "true")}, {"escape", pick(seed, "\"", "Z")},
                                 {"nullValue", pick(seed, "", "xy")});
    size_t columns[MOST_COLUMNS];
    nh_vector wanted[MOST_COLUMNS];
    reading how = {.split_bytes = 1 + random_below(seed, longest_split),
                   .batch_rows = random_below(seed, 2) * random_below(seed, 100),
                   .columns = columns};
    assert_ok(nh_zone_find(pick(seed, "UTC", "America/New_York"), &how.zone, &test_error));
    for (size_t i = 0; i < schema->field_count; i++) {
        columns[how.column_count] = i;
        wanted[how.column_count] = batch.columns[i];
        how.column_count += random_below(seed, 4) > 0;
    }
    nh_dataset dataset;
    put_bytes("in.csv", write_batch("csv", options, schema, how.zone, &batch));
    nh_cpu_allow_avx2(random_below(seed, 2));
    assert_ok(open_dataset("csv", "in.csv", options, schema, &dataset));
    assert_ok(read_dataset(&dataset, &how, &read));
    assert_batches_equal(&read, &(nh_batch){row_count, how.column_count, wanted});
}

static void round_trips_in_tiny_splits(void **state NH_UNUSED) {
    for (uint64_t round = 0, seed = 1; round < 400; round++)
        round_trip(&seed, random_below(&seed, 40), 200);
}

static void round_trips_across_blocks(void **state NH_UNUSED) {
    for (uint64_t round = 0, seed = 2; round < 12; round++)
        round_trip(&seed, 12000, 500000);
}

static void quotes_only_as_needed(void **state NH_UNUSED) {
    const char *text = "\"\xef\xbb\xbfh\",b\n,\"\"\n a ,\"a,b\"\n\"\"\"\",\"\r\"\n";
    nh_dataset dataset;
    nh_batch rows;
    put_file("in.csv", text);
    assert_ok(open_dataset("csv", "in.csv", NO_OPTIONS, NULL, &dataset));
    assert_ok(read_dataset(&dataset, &(reading){0}, &rows));
    assert_string_equal(write_batch("csv", NO_OPTIONS, dataset.schema, NULL, &rows).data, text);
}

static void copies_an_empty_file(void **state NH_UNUSED) {
    nh_dataset dataset;
    put_file("in.csv", "");
    assert_ok(open_dataset(NULL, "in.csv", NO_OPTIONS, NULL, &dataset));
    assert_int_equal(write_batch("csv", OPTIONS({"header", "true"}), dataset.schema, NULL, &(nh_batch){0}).size, 0);
}

static void guesses_right_in_ordinary_files(void **state NH_UNUSED) {
    const char *rows[] = {"1,\"two\nlines, \"\"quoted\"\"\n\",3\n", "\"a\nb\",2,3\r\n", "1,12\",\"x\"\n",
                          "\"\",\"\",\"\"\n"};
    for (size_t i = 0; i < NH_COUNT_OF(rows); i++) {
        nh_bytes text = {0};
        for (int copy = 0; copy < 1000; copy++)
            nh_bytes_put(&text, rows[i]);
        put_bytes("in.csv", (nh_slice){text.data, text.size});
        nh_dataset dataset;
        nh_batch read;
        reading how = {.split_bytes = 211};
        assert_ok(open_dataset("csv", "in.csv", NO_OPTIONS, NULL, &dataset));
        assert_ok(read_dataset(&dataset, &how, &read));
        assert_int_equal(read.row_count, 1000);
        assert_int_equal(how.wrong_guesses, 0);
        nh_bytes_free(&text);
    }
}

static void recovers_where_a_field_holds_a_table(void **state NH_UNUSED) {
    nh_bytes text = {0};
    nh_bytes_put(&text, "1,\"");
    for (int i = 0; i < 100000; i++)
        nh_bytes_put(&text, "x,y\n");
    nh_bytes_put(&text, "\"\n2,z\n");
    put_bytes("in.csv", (nh_slice){text.data, text.size});
    nh_bytes_free(&text);
    nh_dataset dataset;
    nh_batch read;
    reading how = {.split_bytes = 50000, .columns = (size_t[]){0}, .column_count = 1};
    assert_ok(open_dataset("csv", "in.csv", NO_OPTIONS, NULL, &dataset));
    assert_ok(read_dataset(&dataset, &how, &read));
    assert_string_equal(show_rows(&read), "1;2;");
    assert_true(how.wrong_guesses > 0);
}

/* Any bytes give the same rows or the same error, whatever the splits and the instruction set. */
static void reads_noise_the_same_way_every_time(void **state NH_UNUSED) {
    const char *pieces[] = {"a,b\n", "a,b\r\n", "\"a\n\",\"\"\"\"\n", "a\"b,\"\\\"\"\r", "\n", "\"", ",", "\\", "\xc3"};
    const nh_field fields[] = {{"a", nh_type_of(NH_STRING)}, {"b", nh_type_of(NH_STRING)}};
    const nh_type *schema;
    assert_ok(nh_type_struct(fields, 2, &schema, &test_error));
    for (uint64_t round = 0, seed = 3; round < 600; round++) {
        nh_bytes text = {0};
        nh_bytes_put(&text, pieces[0]);
        for (size_t count = random_below(&seed, 40); count > 0; count--)
            nh_bytes_put(&text, pieces[random_below(&seed, random_below(&seed, 8) ? 3 : NH_COUNT_OF(pieces))]);
        put_bytes("in.csv", (nh_slice){text.data, text.size});
        nh_bytes_free(&text);
        nh_dataset dataset;
        assert_ok(
            open_dataset("csv", "in.csv",
                         OPTIONS({"escape", pick(&seed, "", "\\")}, {"mode", pick(&seed, "FAILFAST", "PERMISSIVE")},
                                 {"comment", pick(&seed, "", "#")}),
                         schema, &dataset));
        const char *outcomes[2];
        for (int i = 0; i < 2; i++) {
            nh_batch rows;
            nh_cpu_allow_avx2(i);
            nh_status status = read_dataset(&dataset, &(reading){.split_bytes = i * random_below(&seed, 50)}, &rows);
            outcomes[i] = status == NH_OK ? show_rows(&rows) : nh_arena_printf(&arena, "%s", test_error.message);
        }
        assert_string_equal(outcomes[0], outcomes[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(round_trips_in_tiny_splits),
                                       folder_test(round_trips_across_blocks),
                                       folder_test(quotes_only_as_needed),
                                       folder_test(copies_an_empty_file),
                                       folder_test(guesses_right_in_ordinary_files),
                                       folder_test(recovers_where_a_field_holds_a_table),
                                       folder_test(reads_noise_the_same_way_every_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
