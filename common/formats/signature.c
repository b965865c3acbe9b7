/* signature.c: see signature.h. */
#include "formats/signature.h"

static const struct {
    const char *start, *explanation;
} signatures[] = {
    {"\x1f\x8b", "it is compressed with gzip; decompress it first"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it first"},
    {"BZh", "it is compressed with bzip2; decompress it first"},
    {"\xfd\x37zXZ", "it is compressed with xz; decompress it first"},
    {"\x04\x22\x4d\x18", "it is compressed with lz4; decompress it first"},
    {"PK\x03\x04", "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xd0\xcf\x11\xe0", "it is an Office document; save it as CSV"},
    {"PAR1", "it is a Parquet file, which is not supported"},
    {"\xff\xfe", "it is UTF-16; save it as UTF-8"},
    {"\xfe\xff", "it is UTF-16; save it as UTF-8"},
};

static const char *explain(const char *head, size_t size) {
    for (size_t i = 0; i < NH_COUNT_OF(signatures); i++)
        if (strncmp(head, signatures[i].start, strlen(signatures[i].start)) == 0)
            return signatures[i].explanation;
    return strlen(head) < size ? "it holds NUL bytes, so it is binary or UTF-16, and text must be UTF-8" : NULL;
}

nh_status nh_check_signature(nh_source *source, nh_error *err) {
    char head[256] = {0};
    size_t size = nh_min(source->size, sizeof head - 1);
    NH_TRY(source->read(source, 0, head, size, err));
    const char *explanation = explain(head, size);
    return explanation ? nh_fail(err, "UNSUPPORTED_FILE", "cannot read \"%s\": %s", source->name, explanation) : NH_OK;
}
