/* What a submitter does, and refuses to do, for its workers. */
#include "base/system.h"
#include "link/files_offered.h"
#include "support/random.h"
#include "unit/coordinator/plans.h"
#include <stdlib.h>
#include <unistd.h>

static char *base;
static const nh_offer *offer;
static const nh_file *input;
static nh_errand_tools tools = {.codec.compresses = true};

static const char *at(const char *name) { return nh_arena_printf(planner.arena, "%s/%s", base, name); }

static void make_file(const char *path) {
    nh_sink *sink;
    assert_ok(nh_sink_create_file(path, path, &sink, &test_error));
    assert_ok(sink->write(sink, "0123456789", 10, &test_error));
    sink->close(sink);
}

static int make_offer(NH_UNUSED void **state) {
    base = nh_arena_printf(planner.arena, "%s/nh-offer-XXXXXX", nh_temporary_folder());
    assert_non_null(mkdtemp(base));
    make_file(at("in"));
    make_file(at("other"));
    const nh_format *text;
    nh_plan draft = {.kind = NH_PLAN_SCAN};
    assert_ok(nh_format_find("text", &text, &test_error));
    assert_ok(nh_dataset_open(planner.arena, text, LIST(const char *, at("in")), (nh_options){0}, NULL,
                              &draft.scan.dataset, &test_error));
    input = draft.scan.dataset.files;
    const nh_plan *root = write_to(make(draft), at("out"));
    const char *staging = mkdtemp(nh_arena_printf(planner.arena, "%s/XXXXXX", base));
    *state = (void *)staging;
    nh_slice proofs;
    return nh_offer_make(planner.arena, &(nh_job){.roots = &root, .root_count = 1}, &staging, &offer, &proofs,
                         &test_error);
}

static int remove_offer(void **state) {
    nh_remove_tree(base);
    nh_block_codec_free(&tools.codec);
    nh_bytes_free(&tools.block);
    tools.codec = (nh_block_codec){.compresses = true};
    return reset_planner(state);
}

static nh_status run(nh_errand errand, const char *bytes, nh_slice *answer) {
    nh_packer packer = {0};
    nh_pack_errand(&packer, &errand);
    if (bytes)
        nh_pack_block(&packer, &tools.codec, nh_slice_of(bytes));
    nh_unpacker fields = {.rest = {packer.bytes.data, packer.bytes.size}, .arena = planner.arena};
    nh_status status = nh_offer_run_errand(offer, &fields, &tools, answer, &test_error);
    nh_packer_free(&packer);
    return status;
}

static void reads_only_the_plans_files(NH_UNUSED void **state) {
    nh_slice answer;
    assert_ok(run((nh_errand){NH_ERRAND_READ, *input, 7, 3}, NULL, &answer));
    assert_int_equal(nh_slice_compare(answer, nh_slice_of("789")), 0);
    assert_fails(run((nh_errand){NH_ERRAND_READ, *input, 8, 3}, NULL, &answer), "PERMISSION_DENIED");
    nh_file other = {at("other"), input->size, input->modified_ns};
    assert_fails(run((nh_errand){NH_ERRAND_READ, other, 0, 1}, NULL, &answer), "PERMISSION_DENIED");
    assert_int_equal(unlink(input->path), 0);
    assert_fails(run((nh_errand){NH_ERRAND_READ, *input, 0, 1}, NULL, &answer), "FILE_CHANGED");
}

static void writes_only_in_staging(void **state) {
    const char *staging = *state, *part = nh_arena_printf(planner.arena, "%s/attempt_1", staging);
    nh_slice answer;
    assert_ok(run((nh_errand){NH_ERRAND_WRITE, {.path = part}, 2, 2}, "cd", &answer));
    assert_ok(run((nh_errand){NH_ERRAND_FINISH, {.path = part}, 0, 2}, "ab", &answer));
    nh_bytes written = {0};
    assert_ok(nh_read_file(part, &written, &test_error));
    assert_int_equal(nh_slice_compare((nh_slice){written.data, written.size}, nh_slice_of("abcd")), 0);
    nh_bytes_free(&written);
    assert_fails(run((nh_errand){NH_ERRAND_WRITE, {.path = part}, 0, 3}, "ab", &answer), "CORRUPT_DATA");
    const char *const endings[] = {"", "/", "/..", "/../in", "/accepted/part", "x/part"};
    for (size_t i = 0; i < NH_COUNT_OF(endings); i++) {
        nh_file file = {.path = nh_arena_printf(planner.arena, "%s%s", staging, endings[i])};
        assert_fails(run((nh_errand){NH_ERRAND_WRITE, file, 0, 1}, "x", &answer), "PERMISSION_DENIED");
    }
    assert_fails(run((nh_errand){NH_ERRAND_WRITE, *input, 0, 1}, "x", &answer), "PERMISSION_DENIED");
}

static void blocks_shrink_where_they_can(NH_UNUSED void **state) {
    enum { SIZE = 100000 };
    char *bytes = take(SIZE, 1);
    uint64_t seed = 1;
    for (size_t variety = 4; variety <= 256; variety *= 64) {
        for (size_t i = 0; i < SIZE; i++)
            bytes[i] = (char)random_below(&seed, variety);
        nh_packer packer = {0};
        nh_pack_block(&packer, &tools.codec, (nh_slice){bytes, SIZE});
        assert_int_equal(packer.bytes.size < SIZE / 2, variety == 4);
        nh_unpacker fields = {.rest = {packer.bytes.data, packer.bytes.size}};
        nh_slice block;
        assert_ok(nh_unpack_block(&fields, &tools.codec, SIZE, &tools.block, &block, &test_error));
        assert_int_equal(nh_slice_compare(block, (nh_slice){bytes, SIZE}), 0);
        nh_packer_free(&packer);
    }
}

#define with_offer(test) cmocka_unit_test_setup_teardown(test, make_offer, remove_offer)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_offer(reads_only_the_plans_files),
        with_offer(writes_only_in_staging),
        with_offer(blocks_shrink_where_they_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
