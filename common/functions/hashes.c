/* hashes.c: hashes of rows, and digests and checksums of bytes. */
#include "functions/encodings.h"
#include "functions/spark_hash.h"
#include <mbedtls/md.h>
#include <zlib.h>

NH_KERNEL(xxhash64_kernel, (nh_xxhash64_rows(call->args, call->binding->arg_count, call->count, out->values), NH_OK))

static nh_status hash_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    uint64_t *hashes;
    NH_TAKE(call->scratch, hashes, call->count, err);
    nh_murmur3_rows(call->args, call->binding->arg_count, call->count, hashes);
    for (size_t row = 0, count = call->count; row < count; row++)
        ((uint32_t *)out->values)[row] = (uint32_t)hashes[row];
    return NH_OK;
}

static bool holds_kind(const nh_type *type, nh_kind kind) {
    for (size_t i = 0; i < type->field_count; i++)
        if (holds_kind(type->fields[i].type, kind))
            return true;
    return type->kind == kind;
}

static nh_status bind_hash(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    for (size_t arg = 0; arg < binding->arg_count; arg++) {
        if (holds_kind(binding->arg_types[arg], NH_MAP))
            return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.HASH_MAP_TYPE",
                                   "equal maps may list their keys in different orders");
        if (holds_kind(binding->arg_types[arg], NH_OBJECT))
            return nh_fail_arg_type(binding, arg, "a value that is not an object", err);
    }
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status put_digest(mbedtls_md_type_t kind, nh_call *call, size_t row, nh_vector *out,
                                             nh_error *err) {
    const mbedtls_md_info_t *method = mbedtls_md_info_from_type(kind);
    nh_slice bytes = nh_arg_text(call, 0, row);
    uint8_t digest[MBEDTLS_MD_MAX_SIZE];
    if (mbedtls_md(method, (const uint8_t *)bytes.data, bytes.size, digest) != 0)
        return nh_fail(err, "UNSUPPORTED_FEATURE", "this build of Mbed TLS cannot compute \"%s\"",
                       call->binding->function->name);
    return nh_put_hex(call, out, row, (nh_slice){(const char *)digest, mbedtls_md_get_size(method)}, NH_LOWER_HEX, err);
}
static inline nh_status md5_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_digest(MBEDTLS_MD_MD5, call, row, out, err);
}
static inline nh_status sha1_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    return put_digest(MBEDTLS_MD_SHA1, call, row, out, err);
}
static inline nh_status sha2_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    switch (NH_ARG(int32_t, call, 1, row)) {
    case 224: return put_digest(MBEDTLS_MD_SHA224, call, row, out, err);
    case 0:
    case 256: return put_digest(MBEDTLS_MD_SHA256, call, row, out, err);
    case 384: return put_digest(MBEDTLS_MD_SHA384, call, row, out, err);
    case 512: return put_digest(MBEDTLS_MD_SHA512, call, row, out, err);
    default: return nh_put_null(call, out, row, err);
    }
}
static inline nh_status crc32_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_slice bytes = nh_arg_text(call, 0, row);
    return NH_PUT(int64_t, out, row, (int64_t)crc32_z(0, (const uint8_t *)bytes.data, bytes.size));
}
NH_ROW_KERNEL(md5_kernel, md5_row)
NH_ROW_KERNEL(sha1_kernel, sha1_row)
NH_ROW_KERNEL(sha2_kernel, sha2_row)
NH_ROW_KERNEL(crc32_kernel, crc32_row)

static const nh_function functions[] = {
    {"hash", NULL, "cols any... -> int", "Spark's Murmur3 hash of the values.", .kernel = hash_kernel,
     .bind = bind_hash},
    {"xxhash64", NULL, "cols any... -> bigint", "Spark's xxHash64 of the values.", .kernel = xxhash64_kernel,
     .bind = bind_hash},
    {"md5", NULL, "col binary -> string", "The MD5 digest, in hexadecimal.", .flags = NH_KEEPS_NULLS,
     .kernel = md5_kernel},
    {"sha1", "sha", "col binary -> string", "The SHA-1 digest, in hexadecimal.", .flags = NH_KEEPS_NULLS,
     .kernel = sha1_kernel},
    {"sha2", NULL, "col binary, numBits int -> string",
     "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal.", .flags = NH_KEEPS_NULLS, .kernel = sha2_kernel},
    {"crc32", NULL, "col binary -> bigint", "The CRC-32 checksum.", .flags = NH_KEEPS_NULLS, .kernel = crc32_kernel},
};
NH_FAMILY(nh_hash_functions, "Hashes", functions);
