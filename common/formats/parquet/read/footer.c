/* footer.c: see footer.h. */
#include "formats/parquet/read/footer.h"

enum {
    TRAILER_BYTES = sizeof(uint32_t) + NH_PQ_MAGIC_SIZE,
    FIRST_READ_BYTES = 32 << 10,
    MOST_FOOTER_BYTES = 1 << 30,
};
static const uint64_t MOST_ROWS = (uint64_t)1 << 48;

nh_status nh_pq_check_size(uint64_t size, nh_error *err) {
    return nh_pq_require(size >= NH_PQ_MAGIC_SIZE + TRAILER_BYTES, "it is too short to be Parquet", err);
}

static nh_status read_tail(nh_arena *arena, nh_source *source, size_t size, nh_slice *out, nh_error *err) {
    char *bytes;
    NH_TAKE(arena, bytes, size, err);
    *out = (nh_slice){bytes, size};
    return source->read(source, source->size - size, bytes, size, err);
}

static nh_status find_metadata(nh_arena *arena, nh_source *source, nh_pq_footer *footer, nh_error *err) {
    nh_slice tail;
    uint32_t size;
    NH_TRY(nh_pq_check_size(source->size, err));
    NH_TRY(read_tail(arena, source, nh_min(source->size, FIRST_READ_BYTES), &tail, err));
    const char *magic = tail.data + tail.size - NH_PQ_MAGIC_SIZE;
    if (memcmp(magic, NH_PQ_ENCRYPTED_MAGIC, NH_PQ_MAGIC_SIZE) == 0)
        return nh_fail(err, "UNSUPPORTED_FEATURE", "encryption is not supported");
    NH_TRY(nh_pq_require(memcmp(magic, NH_PQ_MAGIC, NH_PQ_MAGIC_SIZE) == 0,
                         "it does not end in " NH_PQ_MAGIC ", so it is cut short or is not Parquet", err));
    memcpy(&size, magic - sizeof size, sizeof size);
    NH_TRY(nh_pq_require(size <= source->size - TRAILER_BYTES - NH_PQ_MAGIC_SIZE, "its footer is longer than it", err));
    if (size > MOST_FOOTER_BYTES)
        return nh_fail(err, "LIMIT_EXCEEDED", "its footer is over the limit of 1 GiB");
    if (tail.size == source->size)
        footer->whole = tail;
    if (size + TRAILER_BYTES > tail.size)
        NH_TRY(read_tail(arena, source, size + TRAILER_BYTES, &tail, err));
    footer->offset = source->size - TRAILER_BYTES - size;
    footer->metadata = (nh_slice){tail.data + tail.size - TRAILER_BYTES - size, size};
    return NH_OK;
}

static nh_status read_groups(nh_arena *arena, nh_pq_input *in, size_t count, nh_pq_footer *footer, nh_error *err) {
    for (size_t i = 0; i < count && !in->failed; i++) {
        nh_pq_row_group group = {.row_count = UINT64_MAX};
        for (nh_pq_tag field = {0}; nh_pq_next_field(in, &field);) {
            if (field.id == NH_PQ_GROUP_CHUNKS && field.type == NH_THRIFT_LIST)
                group.chunks = *in;
            if (field.id == NH_PQ_GROUP_ROWS)
                group.row_count = (uint64_t)nh_pq_get_integer(in, field.type);
            else
                nh_pq_skip(in, field.type);
        }
        if (nh_pq_expect(in, group.chunks.at && group.row_count <= MOST_ROWS - footer->row_count)) {
            footer->row_count += group.row_count;
            NH_PUSH(arena, footer->groups, footer->group_count, group, err);
        }
    }
    return NH_OK;
}

static void read_pair(nh_pq_input *in, nh_pq_footer *footer, nh_slice *spark_json) {
    const struct {
        const char *key;
        nh_slice *value;
    } known[] = {{"org.apache.spark.sql.parquet.row.metadata", spark_json},
                 {"org.apache.spark.version", &footer->spark_version},
                 {"org.apache.spark.timeZone", &footer->spark_zone},
                 {"org.apache.spark.legacyDateTime", &footer->legacy_dates},
                 {"org.apache.spark.legacyINT96", &footer->legacy_int96}};
    nh_slice key = {"", 0}, value = key;
    for (nh_pq_tag field = {0}; nh_pq_next_field(in, &field);) {
        if (field.id == NH_PQ_PAIR_KEY || field.id == NH_PQ_PAIR_VALUE)
            *(field.id == NH_PQ_PAIR_KEY ? &key : &value) = nh_pq_get_binary(in, field.type);
        else
            nh_pq_skip(in, field.type);
    }
    for (size_t i = 0; i < NH_COUNT_OF(known); i++)
        if (nh_slice_compare(key, nh_slice_of(known[i].key)) == 0)
            *known[i].value = value;
}

static nh_status read_orders(nh_arena *arena, nh_pq_input in, nh_pq_footer *footer, nh_error *err) {
    size_t count = footer->schema.leaf_count;
    NH_NEW(arena, footer->has_order, count, err);
    if (in.at && nh_pq_get_list(&in, NH_THRIFT_LIST) == count)
        for (size_t i = 0; i < count; i++)
            footer->has_order[i] = nh_pq_get_union(&in, NH_THRIFT_STRUCT) == NH_PQ_ORDER_OF_TYPE;
    return NH_OK;
}

nh_status nh_pq_footer_read(nh_arena *arena, nh_source *source, nh_pq_footer *out, nh_error *err) {
    nh_slice spark_json = {0};
    *out = (nh_pq_footer){0};
    NH_TRY(find_metadata(arena, source, out, err));
    nh_pq_input in = nh_pq_input_of(out->metadata), schema = {0}, orders = {0};
    int64_t stated_rows = -1;
    for (nh_pq_tag field = {0}; nh_pq_next_field(&in, &field);) {
        if (field.type == NH_THRIFT_LIST && (field.id == NH_PQ_FILE_SCHEMA || field.id == NH_PQ_FILE_ORDERS))
            *(field.id == NH_PQ_FILE_SCHEMA ? &schema : &orders) = in;
        switch (field.id) {
        case NH_PQ_FILE_ROWS: stated_rows = nh_pq_get_integer(&in, field.type); break;
        case NH_PQ_FILE_GROUPS: NH_TRY(read_groups(arena, &in, nh_pq_get_list(&in, field.type), out, err)); break;
        case NH_PQ_FILE_PAIRS:
            for (size_t left = nh_pq_get_list(&in, field.type); left > 0 && !in.failed; left--)
                read_pair(&in, out, &spark_json);
            break;
        case NH_PQ_FILE_CREATED_BY: out->created_by = nh_pq_get_binary(&in, field.type); break;
        default: nh_pq_skip(&in, field.type);
        }
    }
    NH_TRY(nh_pq_require(!in.failed && schema.at, "its footer is malformed", err));
    /* Some writers leave the total at zero. */
    NH_TRY(nh_pq_require(stated_rows == 0 || (uint64_t)stated_rows == out->row_count,
                         "its footer gives two different counts of rows", err));
    NH_TRY(nh_pq_schema_read(arena, schema, spark_json, &out->schema, err));
    return read_orders(arena, orders, out, err);
}

static void read_statistics(nh_pq_input *in, nh_thrift_type type, nh_pq_statistics *out) {
    for (nh_pq_tag field = nh_pq_enter_struct(in, type); nh_pq_next_field(in, &field);) {
        switch (field.id) {
        case NH_PQ_STATISTICS_SIGNED_MAX: out->signed_max = nh_pq_get_binary(in, field.type); break;
        case NH_PQ_STATISTICS_SIGNED_MIN: out->signed_min = nh_pq_get_binary(in, field.type); break;
        case NH_PQ_STATISTICS_MAX: out->max = nh_pq_get_binary(in, field.type); break;
        case NH_PQ_STATISTICS_MIN: out->min = nh_pq_get_binary(in, field.type); break;
        case NH_PQ_STATISTICS_NULLS: out->null_count = nh_pq_get_integer(in, field.type); break;
        default: nh_pq_skip(in, field.type);
        }
    }
}

static void read_chunk_metadata(nh_pq_input *in, nh_thrift_type type, nh_pq_stored_chunk *out) {
    uint64_t values[NH_PQ_COLUMN_STATISTICS] = {0};
    for (nh_pq_tag field = nh_pq_enter_struct(in, type); nh_pq_next_field(in, &field);) {
        if (field.id == NH_PQ_COLUMN_STATISTICS)
            read_statistics(in, field.type, &out->statistics);
        else if (field.id < NH_COUNT_OF(values) && field.type <= NH_THRIFT_I64)
            values[field.id] = (uint64_t)nh_pq_get_integer(in, field.type);
        else
            nh_pq_skip(in, field.type);
    }
    uint64_t dictionary = values[NH_PQ_COLUMN_DICTIONARY_OFFSET], data = values[NH_PQ_COLUMN_DATA_OFFSET];
    out->offset = dictionary >= NH_PQ_MAGIC_SIZE && (dictionary < data || data == 0) ? dictionary : data;
    out->physical = (nh_pq_physical)values[NH_PQ_COLUMN_PHYSICAL];
    out->codec = (nh_pq_codec)values[NH_PQ_COLUMN_CODEC];
    out->entry_count = values[NH_PQ_COLUMN_VALUES];
    out->stored_bytes = values[NH_PQ_COLUMN_STORED_BYTES];
    out->plain_bytes = values[NH_PQ_COLUMN_PLAIN_BYTES];
}

static void read_chunk(nh_pq_input *in, nh_pq_stored_chunk *out) {
    *out = (nh_pq_stored_chunk){.statistics.null_count = -1};
    for (nh_pq_tag field = {0}; nh_pq_next_field(in, &field);) {
        if (field.id == NH_PQ_CHUNK_ENCRYPTION)
            out->unsupported = "encryption";
        if (field.id == NH_PQ_CHUNK_METADATA)
            read_chunk_metadata(in, field.type, out);
        else if (field.id != NH_PQ_CHUNK_FILE_PATH)
            nh_pq_skip(in, field.type);
        else if (nh_pq_get_binary(in, field.type).size > 0)
            out->unsupported = "a column whose pages lie in another file";
    }
}

nh_status nh_pq_chunks_read(const nh_pq_footer *footer, const nh_pq_row_group *group, nh_pq_stored_chunk *chunks,
                            nh_error *err) {
    nh_pq_input in = group->chunks;
    size_t count = nh_pq_get_list(&in, NH_THRIFT_LIST);
    for (size_t i = 0; nh_pq_expect(&in, count == footer->schema.leaf_count) && i < count; i++) {
        read_chunk(&in, &chunks[i]);
        nh_pq_expect(&in, chunks[i].unsupported || chunks[i].entry_count >= group->row_count);
    }
    return nh_pq_require(!in.failed, "the description of a row group is malformed", err);
}
