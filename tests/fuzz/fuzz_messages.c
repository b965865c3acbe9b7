/* fuzz_messages.c: the frame, its chunks, and every unpacker of its fields. An input is tried as a frame of our own
 * version, and also as bare fields and as one bare chunk, where a mutation need not keep any length true. */
#include "../unit/query/workbench.h"
#include "coordinator/stages/stage.h"
#include "harness.h"
#include "plan/codec.h"
#include "wire/address.h"
#include "wire/codec.h"
#include "wire/errand.h"
#include "wire/message.h"
#include <nng/nng.h>
#include <unistd.h>

enum { VERSION_BYTES = 32 }; /* With the magic word. */

/* A few compressed bytes can rightly stand for very many. Here that fails as if memory had run out. */
const char *asan_default_options(void) __asm__("__asan_default_options") __attribute__((visibility("default")));
const char *asan_default_options(void) { return "allocator_may_return_null=1:max_allocation_size_mb=32"; }

static const nh_capacity capacity = {.slots = 4, .slot_bytes = 1 << 28};

static const char *const queries[] = {
    "SELECT id % 3 AS k, sum(id), count(DISTINCT id), avg(id) FROM range(9000000) GROUP BY k HAVING k > 0 ORDER BY 2",
    "SELECT a.id, b.id FROM range(9000000) a LEFT JOIN range(8000000) b ON a.id = b.id AND a.id + b.id > 3 LIMIT 5",
    "SELECT id FROM range(9) WHERE id IN (SELECT id * 2 FROM range(4)) OR id > (SELECT max(id) FROM range(3))",
    "SELECT rank() OVER (PARTITION BY id % 2 ORDER BY id), sum(id) OVER (ORDER BY id ROWS 2 PRECEDING) FROM range(9)",
    "SELECT max(id) OVER (ORDER BY id DESC RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING), lag(id) OVER (ORDER BY id) "
    "FROM range(9)",
    "SELECT id, explode(array(id, 2)) FROM range(3) UNION ALL SELECT 1, 2",
    "SELECT * FROM VALUES (1, 'a text of some length', 2.5, map('k', array(1.0d))), (NULL, 'b', 1.0, NULL)",
    "SELECT CASE WHEN id < 2 THEN upper(string(id)) END LIKE '%1', named_struct('a', id).a, id IN (1, 2), "
    "try_cast(id AS decimal(9, 2)), coalesce(DATE '2001-02-03' + int(id), NULL) FROM range(3)",
    "SELECT DISTINCT regexp_extract(string(id), '(.)', 1) FROM range(9000000) ORDER BY 1 DESC LIMIT 3 OFFSET 1",
};

static const nh_plan *make(nh_plan draft) {
    const nh_plan *plan;
    assert_ok(nh_plan_make(&bench.planner, &draft, &plan, &test_error));
    return plan;
}

/* The kinds of step that SQL alone does not give. */
static const nh_plan *sample_of_other_steps(uint64_t *seed) {
    static const nh_option header = {"header", "true"};
    nh_dataset dataset;
    unlink("rows.csv");
    put_file("rows.csv", "a,b\n1,x\n");
    assert_ok(open_dataset("csv", "rows.csv", (nh_options){&header, 1}, NULL, &dataset));
    const nh_columns columns = {&(nh_column){.name = "c", .type = nh_type_of(NH_INT64)}, 1};
    static const char *const texts[] = {"1", "2"};
    nh_query fetch = {.sql = {"select $1", texts, 1}, .bounds = texts, .bound_count = 2, .columns = columns};
    const nh_plan *plan = random_below(seed, 2) ? make((nh_plan){NH_PLAN_SCAN, .scan.dataset = dataset})
                                                : make((nh_plan){NH_PLAN_QUERY, .query = fetch});
    const nh_sort_key key = {plan->columns.items[0].id};
    if (random_below(seed, 2))
        plan = make((nh_plan){NH_PLAN_REPARTITION, .input = plan, .repartition = {3, &key, 1}});
    if (random_below(seed, 2))
        plan = make((nh_plan){NH_PLAN_TRANSFORM, .input = plan, .transform = {"f", 1, columns}});
    return make((nh_plan){NH_PLAN_WRITE, .input = plan, .write = {.format = dataset.format, .path = "/out"}});
}

static nh_job sample_job(uint64_t *seed) {
    static const nh_option password = {"password", "x"};
    static const nh_login login = {"postgresql", {&password, 1}};
    static const nh_plan *root;
    root = random_below(seed, 4) ? plan_of(query(queries[random_below(seed, NH_COUNT_OF(queries))]))
                                 : sample_of_other_steps(seed);
    return (nh_job){.roots = &root, .root_count = 1, .library = {"code", 4}, .logins = {&login, 1}};
}

static void pack_job(uint64_t *seed, nh_packer *packer) {
    nh_job job = sample_job(seed);
    assert_ok(nh_pack_job(packer, &job, &test_error));
    if (job.roots[0]->kind == NH_PLAN_WRITE)
        nh_pack_staging(packer, &(const char *){"/staging"}, 1);
}

static void pack_stage_and_task(uint64_t *seed, nh_packer *packer) {
    nh_job job = sample_job(seed);
    nh_stages stages;
    assert_ok(nh_stages_plan(&bench.planner, &job, capacity, &stages, &test_error));
    assert_ok(nh_pack_plans(packer, &stages.items[random_below(seed, stages.count)].plan, 1, &test_error));
    const nh_task_input input = {&(nh_segment){1, 2, 3, 4, 5}, 1, {"a", 1}, {0}};
    nh_pack_task(packer, &(nh_task_spec){.splits = &(nh_split){0},
                                         .split_count = 1,
                                         .inputs = (nh_task_input[]){input, input},
                                         .input_count = 2,
                                         .output_path = "/part"});
}

static void pack_report(uint64_t *seed, nh_packer *packer) {
    const nh_partition_report partition = {2, 3, 4, (nh_slice[]){{"a", 1}, {"bc", 2}}};
    nh_pack_report(packer, &(nh_task_report){.outcome = random_below(seed, 2) ? NH_TASK_DONE : NH_TASK_FAILED,
                                             .error = {"FAILED", "badly"},
                                             .partitions = &partition,
                                             .partition_count = 1});
}

static void pack_errand(uint64_t *seed, nh_packer *packer) {
    static const char block[4096];
    nh_block_codec codec = {.compresses = random_below(seed, 2)};
    nh_pack_errand(packer, &(nh_errand){.kind = NH_ERRAND_WRITE, .file.path = "/part", .size = sizeof block});
    nh_pack_block(packer, &codec, (nh_slice){block, sizeof block});
    nh_block_codec_free(&codec);
}

static void pack_parts(NH_UNUSED uint64_t *seed, nh_packer *packer) {
    nh_pack_parts(packer, &(nh_written_parts){.paths = &(const char *){"/part"}, .count = 1}, 1);
}

static void pack_rows(uint64_t *seed, nh_packer *packer) {
    const nh_type *types[] = {random_type(seed, 2), random_type(seed, 1)};
    nh_batch batch = random_batch(seed, &arena, types, NH_COUNT_OF(types), random_below(seed, 20));
    assert_ok(nh_chunk_list_add_copy(&packer->chunks, &batch, &test_error));
}

/* Kinds, ids and counts are single small bytes, which a blind mutation seldom leaves well formed. */
static void nudge_numbers(uint64_t *seed, nh_bytes *fields) {
    enum { SMALL = 24 };
    for (size_t tries = random_below(seed, 5); tries > 0 && fields->size > 0; tries--) {
        uint8_t *byte = (uint8_t *)fields->data + random_below(seed, fields->size);
        if (*byte < SMALL)
            *byte = (uint8_t)random_below(seed, random_below(seed, 2) ? *byte + 3 : SMALL);
    }
}

static void choose_form(uint64_t *seed, const nh_packer *body, nh_bytes *out) {
    nng_msg *frame;
    nh_draft draft = {random_below(seed, NH_MESSAGE_KIND_COUNT), body, .compressed = random_below(seed, 2)};
    if (body->chunks.count == 0) {
        nh_bytes_append(out, body->bytes.data, body->bytes.size);
    } else if (body->bytes.size == 0 && random_below(seed, 2)) {
        assert_ok(nh_chunk_encode(body->chunks.items[0], out, &test_error));
    } else {
        assert_ok(nh_message_encode(&draft, &frame, &test_error));
        nh_bytes_append(out, (char *)nng_msg_body(frame) + VERSION_BYTES, nng_msg_len(frame) - VERSION_BYTES);
        nng_msg_free(frame);
    }
}

nh_slice fuzz_sample(uint64_t *seed) {
    static void (*const packers[])(uint64_t *, nh_packer *) = {
        pack_job, pack_job, pack_stage_and_task, pack_stage_and_task, pack_report, pack_errand, pack_parts, pack_rows};
    nh_packer body = {0};
    nh_bytes bytes = {0};
    assert_int_equal(open_bench(NULL), 0);
    packers[random_below(seed, NH_COUNT_OF(packers))](seed, &body);
    nudge_numbers(seed, &body.bytes);
    choose_form(seed, &body, &bytes);
    nh_packer_free(&body);
    close_bench(NULL);
    nh_slice sample = {.size = bytes.size};
    assert_ok(nh_bytes_finish(&bytes, &arena, &sample.data, &test_error));
    return sample;
}

static void check_chunk(const nh_chunk *chunk) {
    enum { MOST_ROWS = 100000 }; /* Rows of nothing take no bytes. */
    nh_bytes again = {0};
    if (nh_chunk_batch(chunk)->row_count <= MOST_ROWS)
        fuzz_check_rows(nh_chunk_batch(chunk));
    assert_ok(nh_chunk_encode(chunk, &again, &test_error));
    nh_bytes_free(&again);
}

/* As far as the coordinator takes a job before any task runs. */
static void try_job(nh_unpacker fields) {
    nh_planner planner = {.arena = &arena};
    nh_job job;
    nh_stages stages;
    nh_bytes text = {0};
    if (nh_unpack_job(&fields, &planner, &job, &test_error) != NH_OK)
        return;
    nh_unpack_staging(&fields, &job);
    if (nh_stages_plan(&planner, &job, capacity, &stages, &test_error) == NH_OK)
        assert_true(nh_stages_explain(stages, job.tuning, capacity, &text, &test_error) == NH_OK || text.failed);
    nh_bytes_free(&text);
}

static void try_task(nh_unpacker fields) {
    const nh_plan *const *roots;
    size_t count;
    nh_task_spec spec;
    if (nh_unpack_plans(&fields, &(nh_planner){.arena = &arena}, &roots, &count, &test_error) != NH_OK || count == 0 ||
        nh_unpack_task(&fields, &spec, &test_error) != NH_OK)
        return;
    spec.plan = roots[0];
    assert_true(nh_task_check(&spec, &test_error) == NH_OK || nh_error_is(&test_error, "CORRUPT_DATA"));
}

static void try_errand(nh_unpacker fields) {
    nh_block_codec codec = {0};
    nh_bytes room = {0};
    nh_slice block;
    nh_errand errand = nh_unpack_errand(&fields);
    if (nh_unpack_block(&fields, &codec, errand.size, &room, &block, &test_error) == NH_OK)
        assert_int_equal(block.size, errand.size);
    nh_bytes_free(&room);
    nh_block_codec_free(&codec);
}

static void try_fields(nh_unpacker fields) {
    fields.arena = &arena;
    try_job(fields);
    try_task(fields);
    try_errand(fields);
    nh_unpacker copies[] = {fields, fields, fields, fields, fields, fields};
    nh_unpack_report(&copies[0], &(nh_task_report){0});
    nh_unpack_parts(&copies[1], &(size_t){0});
    assert_true(nh_unpack_progress(&copies[2]).fraction <= 1);
    nh_unpack_origin(&copies[3]);
    nh_unpack_worker_origin(&copies[4]);
    nh_unpack_capacities(&copies[5]);
}

static void try_frame(nh_slice bytes) {
    nng_msg *frame;
    assert_ok(nh_message_encode(&(nh_draft){0}, &frame, &test_error));
    nng_msg_chop(frame, nng_msg_len(frame) - VERSION_BYTES);
    assert_int_equal(nng_msg_append(frame, bytes.data, bytes.size), 0);
    nh_message message = {0};
    nh_parcel parcel = {0};
    if (nh_message_decode(frame, false, &message, &test_error) == NH_OK) {
        for (size_t i = 0; i < message.chunks.count; i++)
            check_chunk(message.chunks.items[i]);
        try_fields(message.fields);
        assert_true(nh_message_take_parcel(&message, &parcel, &test_error) == NH_OK || parcel.count == 0);
    }
    nh_parcel_free(&parcel);
    nh_message_free(&message);
}

void fuzz_try(nh_slice bytes) {
    nh_chunk *chunk;
    nh_address address;
    try_frame(bytes);
    try_fields((nh_unpacker){.rest = bytes});
    if (nh_chunk_decode(NULL, bytes, &chunk, &test_error) == NH_OK) {
        check_chunk(chunk);
        nh_chunk_release(chunk);
    }
    if (nh_address_parse(bytes.data, &address, &test_error) == NH_OK)
        assert_ok(nh_address_parse(address.url, &(nh_address){0}, &test_error));
}
