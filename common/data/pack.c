#include "data/pack.h"
#include <msgpack.h>

static int append(void *bytes, const char *data, size_t size) {
    nh_bytes_append(bytes, data, size);
    return 0;
}

#define WRITER(packer) (&(msgpack_packer){&(packer)->bytes, append})

void nh_pack_int(nh_packer *packer, int64_t value) { msgpack_pack_int64(WRITER(packer), value); }
void nh_pack_uint(nh_packer *packer, uint64_t value) { msgpack_pack_uint64(WRITER(packer), value); }
void nh_pack_bool(nh_packer *packer, bool value) { (value ? msgpack_pack_true : msgpack_pack_false)(WRITER(packer)); }

void nh_pack_text(nh_packer *packer, const char *text) {
    if (text)
        msgpack_pack_str_with_body(WRITER(packer), text, strlen(text));
    else
        msgpack_pack_nil(WRITER(packer));
}

void nh_pack_slice(nh_packer *packer, nh_slice bytes) {
    packer->bytes.failed |= bytes.size > UINT32_MAX;
    msgpack_pack_bin_with_body(WRITER(packer), bytes.data, bytes.size);
}

void nh_pack_type(nh_packer *packer, const nh_type *type) {
    nh_pack_uint(packer, type->kind);
    if (type->kind == NH_DECIMAL) {
        nh_pack_uint(packer, type->precision);
        nh_pack_uint(packer, type->scale);
    }
    if (nh_type_is_ansi_interval(type)) {
        nh_pack_uint(packer, type->first_field);
        nh_pack_uint(packer, type->last_field);
    }
    if (type->kind == NH_STRUCT)
        nh_pack_uint(packer, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) {
        if (type->kind == NH_STRUCT)
            nh_pack_text(packer, type->fields[i].name);
        nh_pack_type(packer, type->fields[i].type);
    }
}

void nh_pack_chunk(nh_packer *packer, nh_chunk *chunk) {
    nh_error ignored;
    nh_pack_uint(packer, packer->chunks.count);
    packer->bytes.failed |= nh_chunk_list_add(&packer->chunks, chunk, &ignored) != NH_OK;
}

nh_status nh_packer_check(const nh_packer *packer, nh_error *err) { return nh_bytes_check(&packer->bytes, err); }

void nh_packer_free(nh_packer *packer) {
    nh_bytes_free(&packer->bytes);
    nh_chunk_list_free(&packer->chunks);
}

/* msgpack-c allocates an array or map from its declared count, so these never reach it. */
static bool starts_container(uint8_t first) {
    return (first >= 0x80 && first <= 0x9f) || (first >= 0xdc && first <= 0xdf);
}

/* Gives nil after a failure. */
static msgpack_object next_object(nh_unpacker *unpacker) {
    msgpack_object object = {.type = MSGPACK_OBJECT_NIL};
    nh_slice *rest = &unpacker->rest;
    unpacker->failed |= rest->size == 0 || starts_container((uint8_t)rest->data[0]);
    if (unpacker->failed)
        return object;
    /* Only containers use the zone, and making a real one would cost an allocation for each value. */
    msgpack_zone unused = {0};
    size_t used = 0;
    if (msgpack_unpack(rest->data, rest->size, &used, &unused, &object) <= MSGPACK_UNPACK_CONTINUE) {
        unpacker->failed = true;
        return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
    }
    *rest = (nh_slice){rest->data + used, rest->size - used};
    return object;
}

static bool expect(nh_unpacker *unpacker, bool holds) {
    unpacker->failed |= !holds;
    return !unpacker->failed;
}

static bool expect_memory(nh_unpacker *unpacker, bool allocated) {
    unpacker->out_of_memory |= !allocated;
    return expect(unpacker, allocated);
}

int64_t nh_unpack_int(nh_unpacker *unpacker) {
    msgpack_object object = next_object(unpacker);
    bool fits = object.type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
                (object.type == MSGPACK_OBJECT_POSITIVE_INTEGER && object.via.u64 <= INT64_MAX);
    return expect(unpacker, fits) ? object.via.i64 : 0;
}

uint64_t nh_unpack_uint(nh_unpacker *unpacker) {
    msgpack_object object = next_object(unpacker);
    return expect(unpacker, object.type == MSGPACK_OBJECT_POSITIVE_INTEGER) ? object.via.u64 : 0;
}

uint64_t nh_unpack_below(nh_unpacker *unpacker, uint64_t limit) {
    uint64_t value = nh_unpack_uint(unpacker);
    return expect(unpacker, value < limit) ? value : 0;
}

bool nh_unpack_bool(nh_unpacker *unpacker) {
    msgpack_object object = next_object(unpacker);
    return expect(unpacker, object.type == MSGPACK_OBJECT_BOOLEAN) && object.via.boolean;
}

const char *nh_unpack_optional_text(nh_unpacker *unpacker) {
    msgpack_object object = next_object(unpacker);
    if (object.type == MSGPACK_OBJECT_NIL || !expect(unpacker, object.type == MSGPACK_OBJECT_STR))
        return NULL;
    const char *text = nh_arena_text(unpacker->arena, object.via.str.ptr, object.via.str.size);
    expect_memory(unpacker, text != NULL);
    return text;
}

const char *nh_unpack_text(nh_unpacker *unpacker) {
    const char *text = nh_unpack_optional_text(unpacker);
    return expect(unpacker, text != NULL) ? text : "";
}

nh_slice nh_unpack_slice(nh_unpacker *unpacker) {
    msgpack_object object = next_object(unpacker);
    if (!expect(unpacker, object.type == MSGPACK_OBJECT_BIN))
        return nh_slice_of("");
    return (nh_slice){object.via.bin.ptr, object.via.bin.size};
}

static const nh_type *unpack_decimal(nh_unpacker *unpacker) {
    uint64_t precision = nh_unpack_below(unpacker, NH_MAX_PRECISION + 1);
    uint64_t scale = nh_unpack_below(unpacker, precision + 1);
    return expect(unpacker, precision > 0) ? nh_type_decimal((int)precision, (int)scale) : nh_type_of(NH_NULL);
}

static const nh_type *unpack_interval(nh_unpacker *unpacker) {
    nh_time_field first = (nh_time_field)nh_unpack_below(unpacker, NH_TIME_FIELD_COUNT);
    const nh_type *type = nh_type_interval(first, (nh_time_field)nh_unpack_below(unpacker, NH_TIME_FIELD_COUNT));
    return expect(unpacker, type != NULL) ? type : nh_type_of(NH_NULL);
}

static const nh_type *unpack_type(nh_unpacker *unpacker, int depth) {
    nh_kind kind = (nh_kind)nh_unpack_below(unpacker, depth < NH_MAX_TYPE_DEPTH ? NH_KIND_COUNT : NH_LIST);
    if (kind == NH_YEAR_MONTH || kind == NH_DAY_TIME)
        return unpack_interval(unpacker);
    if (kind < NH_LIST)
        return kind == NH_DECIMAL ? unpack_decimal(unpacker) : nh_type_of(kind);
    nh_field pair[2], *fields = pair;
    size_t count = kind == NH_MAP ? 2 : 1;
    if (kind == NH_STRUCT)
        fields = nh_unpack_array(unpacker, sizeof *fields, &count);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = kind == NH_STRUCT ? nh_unpack_text(unpacker) : NULL;
        fields[i].type = unpack_type(unpacker, depth + 1);
    }
    const nh_type *type = nh_type_of(NH_NULL);
    nh_error ignored;
    if (!unpacker->failed) {
        nh_status status = kind == NH_STRUCT ? nh_type_struct(fields, count, &type, &ignored)
                           : kind == NH_MAP  ? nh_type_map(fields[0].type, fields[1].type, &type, &ignored)
                                             : nh_type_list(fields[0].type, &type, &ignored);
        expect_memory(unpacker, status == NH_OK);
    }
    return type;
}

const nh_type *nh_unpack_type(nh_unpacker *unpacker) { return unpack_type(unpacker, 0); }

nh_chunk *nh_unpack_chunk(nh_unpacker *unpacker) {
    size_t index = nh_unpack_below(unpacker, unpacker->chunks ? unpacker->chunks->count : 0);
    return unpacker->failed || !unpacker->chunks ? NULL : unpacker->chunks->items[index];
}

void *nh_unpack_array(nh_unpacker *unpacker, size_t item_size, size_t *count) {
    *count = nh_unpack_below(unpacker, unpacker->rest.size);
    void *items = nh_arena_take_array(unpacker->arena, *count, item_size, true);
    if (!expect_memory(unpacker, items != NULL))
        *count = 0;
    return items;
}

nh_status nh_unpacker_check(const nh_unpacker *unpacker, nh_error *err) {
    if (unpacker->out_of_memory)
        return nh_check_allocated(NULL, err);
    return unpacker->failed ? nh_fail(err, "CORRUPT_DATA", "a message or scratch file is damaged") : NH_OK;
}
