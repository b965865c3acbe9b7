/* test_streams.c: compressed files and other encodings, whole and damaged. */
#include "files.h"
#include "formats/streams/converter.h"
#include "formats/streams/streams.h"

#define LITERAL(text) ((nh_slice){text, sizeof(text) - 1})

static const struct {
    const char *name, *path;
    const nh_conversion *to;
} codecs[] = {{"gzip", "in.txt.gz", &nh_to_gzip}, {"zstd", "in.txt.ZST", &nh_to_zstd}};

static nh_slice keep(nh_bytes *bytes) {
    nh_slice kept = {.size = bytes->size};
    assert_ok(nh_bytes_finish(bytes, &arena, &kept.data, &test_error));
    return kept;
}

static nh_slice join(nh_slice first, nh_slice second) {
    nh_bytes both = {0};
    nh_bytes_append(&both, first.data, first.size);
    nh_bytes_append(&both, second.data, second.size);
    return keep(&both);
}

static nh_slice pack(const nh_conversion *conversion, nh_slice text) {
    nh_bytes bytes = {0};
    nh_sink *target, *sink;
    assert_ok(nh_sink_open_memory(&bytes, &target, &test_error));
    assert_ok(nh_convert_sink(conversion, (nh_converter){.name = "out"}, target, &sink, &test_error));
    assert_ok(sink->write(sink, text.data, text.size, &test_error));
    assert_ok(sink->finish(sink, &test_error));
    sink->close(sink);
    target->close(target);
    return keep(&bytes);
}

static nh_status read_as(const char *path, nh_slice bytes, nh_options options, nh_batch *out) {
    nh_dataset dataset;
    put_bytes(path, bytes);
    NH_TRY(open_dataset(NULL, path, options, NULL, &dataset));
    return read_dataset(&dataset, &(reading){0}, out);
}

static void assert_reads(const char *path, nh_slice bytes, nh_options options, const char *expected) {
    nh_batch rows;
    assert_ok(read_as(path, bytes, options, &rows));
    assert_string_equal(show_rows(&rows), expected);
}

static void assert_refused(const char *path, nh_slice bytes, nh_options options, const char *condition,
                           const char *message) {
    nh_batch rows;
    assert_fails(read_as(path, bytes, options, &rows), condition);
    assert_message_has(message);
}

static nh_slice random_lines(uint64_t *seed, size_t size) {
    static const char *const pieces[] = {"a", "bc", "é", "東", "0", "7", " ", "\n", "\r\n", "\r"};
    nh_bytes text = {0};
    while (text.size < size)
        nh_bytes_put(&text, pieces[random_below(seed, NH_COUNT_OF(pieces))]);
    return keep(&text);
}

static void round_trips_through_every_wrapping(void **state NH_UNUSED) {
    static const char *const encodings[] = {"utf-8", "UTF-16", "UTF-32BE", "GB18030"};
    for (uint64_t round = 0, seed = 1; round < 16; round++) {
        nh_batch lines;
        const nh_type *schema;
        assert_ok(nh_type_struct(&(nh_field){"value", nh_type_of(NH_STRING)}, 1, &schema, &test_error));
        nh_slice text = random_lines(&seed, random_below(&seed, round < 8 ? 300000 : 50));
        assert_ok(read_as("in.txt", text, NO_OPTIONS, &lines));
        const char *expected = show_rows(&lines), *path = codecs[round % 2].path;
        nh_options options = OPTIONS({"Compression", codecs[round % 2].name}, {"charset", encodings[round / 2 % 4]});
        assert_reads(path, write_batch("text", options, schema, NULL, &lines), options, expected);
        size_t cut = random_below(&seed, text.size + 1);
        const nh_conversion *to = codecs[round % 2].to;
        nh_slice members = join(pack(to, (nh_slice){text.data, cut}), pack(to, LITERAL("")));
        assert_reads(path, join(members, pack(to, (nh_slice){text.data + cut, text.size - cut})), NO_OPTIONS, expected);
    }
}

static void reads_at_any_offset(void **state NH_UNUSED) {
    uint64_t seed = 2;
    nh_slice text = random_lines(&seed, 400000);
    nh_dataset dataset;
    nh_source *source;
    put_bytes("in.gz", pack(&nh_to_gzip, text));
    assert_ok(open_dataset(NULL, "in.gz", NO_OPTIONS, NULL, &dataset));
    assert_ok(nh_dataset_open_file(&dataset, 0, &source, &test_error));
    assert_int_equal(source->size, NH_UNKNOWN_SIZE);
    char *bytes = nh_arena_take(&arena, text.size);
    for (size_t round = 0; round < 40; round++) {
        size_t offset = random_below(&seed, text.size),
               size = nh_min(random_below(&seed, 200000), source->size - offset);
        assert_ok(source->read(source, offset, bytes, size, &test_error));
        assert_memory_equal(bytes, text.data + offset, nh_min(size, text.size - offset));
    }
    assert_int_equal(source->size, text.size);
    source->close(source);
}

/* An empty gzip member with a name, an extra field and a comment. */
static nh_slice member_with_name(size_t length) {
    nh_slice name = {memset(nh_arena_take(&arena, length), 'n', length), length};
    return join(join(LITERAL("\x1f\x8b\x08\x1c\0\0\0\0\0\3\2\0xy"), name), LITERAL("\0note\0\3\0\0\0\0\0\0\0\0\0"));
}

static void passes_over_what_is_not_text(void **state NH_UNUSED) {
    nh_slice gzip = pack(&nh_to_gzip, LITERAL("a\n")), zstd = pack(&nh_to_zstd, LITERAL("a\n"));
    for (size_t length = (64 << 10) - 80; length < 64 << 10; length++)
        assert_reads("in.gz", join(join(gzip, member_with_name(length)), gzip), NO_OPTIONS, "a;a;");
    nh_slice skippable = LITERAL("\x50\x2a\x4d\x18\3\0\0\0xyz");
    assert_reads("in.zst", join(join(skippable, zstd), join(zstd, skippable)), NO_OPTIONS, "a;a;");
    assert_reads("in.gz", pack(&nh_to_gzip, LITERAL("")), NO_OPTIONS, "");
    assert_reads("in.tsv.gz", pack(&nh_to_gzip, LITERAL("a\tb\nx,y\t2\n")), NO_OPTIONS, "x,y|2;");
}

static void damage_is_an_error_or_changes_nothing(void **state NH_UNUSED) {
    for (uint64_t i = 0, seed = 3; i < NH_COUNT_OF(codecs); i++) {
        const char *path = codecs[i].path;
        nh_slice whole = pack(codecs[i].to, random_lines(&seed, 300));
        nh_batch rows;
        assert_ok(read_as(path, whole, NO_OPTIONS, &rows));
        const char *expected = show_rows(&rows);
        for (size_t size = 1; size < whole.size; size++) {
            assert_refused(path, (nh_slice){whole.data, size}, NO_OPTIONS, "CORRUPT_FILE", "is truncated");
            char *changed = nh_arena_copy(&arena, whole.data, whole.size);
            changed[size] = (char)(changed[size] ^ (1 << random_below(&seed, 8)));
            if (read_as(path, (nh_slice){changed, whole.size}, NO_OPTIONS, &rows) == NH_OK)
                assert_string_equal(show_rows(&rows), expected);
            else
                assert_message_has(path);
        }
        assert_refused(path, LITERAL(""), NO_OPTIONS, "CORRUPT_FILE", "is truncated");
        assert_refused(path, join(whole, LITERAL("more text")), NO_OPTIONS, "CORRUPT_FILE", "other bytes follow");
        assert_refused(path, LITERAL("plain text"), NO_OPTIONS, "CORRUPT_FILE", "is not compressed");
        assert_refused("in.txt", whole, NO_OPTIONS, "UNSUPPORTED_FILE", codecs[i].name);
    }
    assert_refused("in.zst", LITERAL("\x28\xb5\x2f\xfd\0\xa8\1\0\0"), NO_OPTIONS, "LIMIT_EXCEEDED", "128 MiB");
    assert_refused("in.txt", LITERAL("a"), OPTIONS({"compression", "gzip"}), "INVALID_OPTION", ".gz");
    assert_refused("in.txt", LITERAL("a"), OPTIONS({"compression", "lz4"}), "CODEC_NOT_AVAILABLE", "lz4");
}

static void damage_is_blamed_for_the_text_that_it_spoils(void **state NH_UNUSED) {
    uint64_t seed = 4;
    nh_slice packed = pack(&nh_to_gzip, join(LITERAL("a,b\n1,2\n\xff\n"), random_lines(&seed, 400000)));
    assert_refused("in.csv.gz", packed, NO_OPTIONS, "MALFORMED_RECORD_IN_PARSING", "line 3");
    ((char *)packed.data)[packed.size - 8] ^= 1;
    assert_refused("in.csv.gz", packed, NO_OPTIONS, "CORRUPT_FILE", "checksum");
}

static void a_late_value_widens_a_compressed_column(void **state NH_UNUSED) {
    nh_bytes text = {0};
    while (text.size < 1200000)
        nh_bytes_put(&text, "1234567\n");
    nh_bytes_put(&text, "1.5\n");
    nh_dataset dataset;
    put_bytes("in.csv.zst", pack(&nh_to_zstd, keep(&text)));
    assert_ok(open_dataset(NULL, "in.csv.zst", NO_OPTIONS, NULL, &dataset));
    assert_true(dataset.provisional);
    settle_dataset(&dataset, 0);
    assert_int_equal(dataset.schema->fields[0].type->kind, NH_DOUBLE);
}

static void an_encoding_is_named_and_exact(void **state NH_UNUSED) {
    nh_options windows = OPTIONS({"encoding", "windows-1252"}), wide = OPTIONS({"encoding", "UTF-16"});
    assert_reads("in.csv", LITERAL("caf\xe9,n\n\x80,1\n"), windows, "€|1;");
    assert_reads("in.txt", LITERAL("\xfe\xff\0x\0\n\0y"), wide, "x;y;");
    assert_refused("in.txt", LITERAL("a\r\nb\r\x81"), windows, "MALFORMED_TEXT", "in.txt\", line 3");
    assert_refused("in.txt", LITERAL("\xfe\xff\0x\0\n\0"), wide, "MALFORMED_TEXT", "line 2");
    assert_refused("in.txt", LITERAL("\xff\xfex\0"), NO_OPTIONS, "UNSUPPORTED_FILE", "\"encoding\" to \"UTF-16\"");
    assert_refused("in.txt", LITERAL("w\0x\0y\0z\0"), NO_OPTIONS, "UNSUPPORTED_FILE", "\"UTF-16LE\"");
    static const char *const unknown[] = {"", "klingon", "ASCII//IGNORE"};
    for (size_t i = 0; i < NH_COUNT_OF(unknown); i++)
        assert_refused("in.txt", LITERAL("a"), OPTIONS({"encoding", unknown[i]}), "INVALID_OPTION", "iconv -l");
}

int main(void) {
    const struct CMUnitTest tests[] = {folder_test(round_trips_through_every_wrapping),
                                       folder_test(reads_at_any_offset),
                                       folder_test(passes_over_what_is_not_text),
                                       folder_test(damage_is_an_error_or_changes_nothing),
                                       folder_test(damage_is_blamed_for_the_text_that_it_spoils),
                                       folder_test(a_late_value_widens_a_compressed_column),
                                       folder_test(an_encoding_is_named_and_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
