/* fields.c: see fields.h. */
#include "formats/cache/fields.h"
#include <inttypes.h>
#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are in memory");

/* These are stored, so they stay as they are however types come to be printed. */
static const char *const kind_names[NH_KIND_COUNT] = {
    [NH_NULL] = "null",
    [NH_BOOLEAN] = "boolean",
    [NH_INT8] = "int8",
    [NH_INT16] = "int16",
    [NH_INT32] = "int32",
    [NH_INT64] = "int64",
    [NH_FLOAT] = "float",
    [NH_DOUBLE] = "double",
    [NH_DECIMAL] = "decimal",
    [NH_STRING] = "string",
    [NH_BINARY] = "binary",
    [NH_DATE] = "date",
    [NH_TIMESTAMP] = "timestamp",
    [NH_TIMESTAMP_NTZ] = "timestamp_ntz",
    [NH_YEAR_MONTH] = "year_month",
    [NH_DAY_TIME] = "day_time",
    [NH_INTERVAL] = "interval",
    [NH_OBJECT] = "object",
    [NH_LIST] = "list",
    [NH_STRUCT] = "struct",
    [NH_MAP] = "map",
};
static_assert(NH_KIND_COUNT == 21, "a new kind needs a name, and a place in README.md");
static const char *const time_field_names[NH_TIME_FIELD_COUNT] = {
    [NH_YEAR] = "year", [NH_MONTH] = "month",   [NH_DAY] = "day",
    [NH_HOUR] = "hour", [NH_MINUTE] = "minute", [NH_SECOND] = "second"};

uint64_t nh_cache_checksum(nh_slice bytes) { return XXH3_64bits(bytes.data, bytes.size); }

nh_digest nh_digest_of(nh_slice bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    nh_digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return digest;
}

void nh_cache_put_number(nh_bytes *out, uint64_t number) { nh_bytes_append(out, &number, sizeof number); }

void nh_cache_put_bytes(nh_bytes *out, nh_slice bytes) {
    nh_cache_put_number(out, bytes.size);
    nh_bytes_append(out, bytes.data, bytes.size);
}

void nh_cache_put_text(nh_bytes *out, const char *text) { nh_cache_put_bytes(out, nh_slice_of(text)); }

void nh_cache_put_type(nh_bytes *out, const nh_type *type) {
    nh_cache_put_text(out, kind_names[type->kind]);
    if (type->kind == NH_DECIMAL) {
        nh_cache_put_number(out, type->precision);
        nh_cache_put_number(out, type->scale);
    } else if (nh_type_is_ansi_interval(type)) {
        nh_cache_put_text(out, time_field_names[type->first_field]);
        nh_cache_put_text(out, time_field_names[type->last_field]);
    } else if (type->kind == NH_STRUCT) {
        nh_cache_put_number(out, type->field_count);
    }
    for (size_t i = 0; i < type->field_count; i++) {
        if (type->kind == NH_STRUCT)
            nh_cache_put_text(out, type->fields[i].name);
        nh_cache_put_type(out, type->fields[i].type);
    }
}

static nh_slice take(nh_field_reader *in, size_t size) {
    in->failed |= size > in->rest.size;
    if (in->failed)
        return (nh_slice){"", 0};
    nh_slice taken = {in->rest.data, size};
    in->rest = (nh_slice){in->rest.data + size, in->rest.size - size};
    return taken;
}

uint64_t nh_cache_get_number(nh_field_reader *in, uint64_t most) {
    nh_slice bytes = take(in, sizeof(uint64_t));
    in->failed = in->failed || nh_load64(bytes.data) > most;
    return in->failed ? 0 : nh_load64(bytes.data);
}

nh_slice nh_cache_get_bytes(nh_field_reader *in) { return take(in, nh_cache_get_number(in, UINT64_MAX)); }

static size_t get_choice(nh_field_reader *in, const char *const *names, size_t count) {
    nh_slice name = nh_cache_get_bytes(in);
    for (size_t i = 0; i < count; i++)
        if (nh_slice_compare(name, nh_slice_of(names[i])) == 0)
            return i;
    in->failed = true;
    return 0;
}

/* NULL if there is no such type. */
static const nh_type *get_flat_type(nh_field_reader *in, nh_kind kind) {
    if (kind == NH_DECIMAL) {
        uint64_t precision = nh_cache_get_number(in, NH_MAX_PRECISION), scale = nh_cache_get_number(in, precision);
        return precision > 0 ? nh_type_decimal((int)precision, (int)scale) : NULL;
    }
    if (kind != NH_YEAR_MONTH && kind != NH_DAY_TIME)
        return nh_type_of(kind);
    nh_time_field first = get_choice(in, time_field_names, NH_TIME_FIELD_COUNT);
    return nh_type_interval(first, get_choice(in, time_field_names, NH_TIME_FIELD_COUNT));
}

static nh_status get_type(nh_field_reader *in, nh_arena *arena, unsigned depth, const nh_type **out, nh_error *err) {
    in->failed |= depth > NH_MAX_TYPE_DEPTH;
    nh_kind kind = get_choice(in, kind_names, NH_KIND_COUNT);
    if (kind != NH_LIST && kind != NH_MAP && kind != NH_STRUCT) {
        in->failed |= !(*out = get_flat_type(in, kind));
        return NH_OK;
    }
    size_t count = kind == NH_LIST ? 1 : kind == NH_MAP ? 2 : nh_cache_get_number(in, in->rest.size / sizeof(nh_field));
    nh_field *fields;
    NH_NEW(arena, fields, count, err);
    for (size_t i = 0; i < count && !in->failed; i++) {
        if (kind == NH_STRUCT) {
            nh_slice name = nh_cache_get_bytes(in);
            NH_TRY(nh_check_allocated(fields[i].name = nh_arena_text(arena, name.data, name.size), err));
        }
        NH_TRY(get_type(in, arena, depth + 1, &fields[i].type, err));
    }
    if (in->failed)
        return NH_OK;
    return kind == NH_LIST  ? nh_type_list(fields[0].type, out, err)
           : kind == NH_MAP ? nh_type_map(fields[0].type, fields[1].type, out, err)
                            : nh_type_struct(fields, count, out, err);
}

nh_status nh_cache_get_type(nh_field_reader *in, nh_arena *arena, const nh_type **out, nh_error *err) {
    return get_type(in, arena, 0, out, err);
}
