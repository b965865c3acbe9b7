/* signature.c: see signature.h. */
#include "formats/signature.h"

static const struct {
    const char *start, *explanation;
} signatures[] = {
    {"\x1f\x8b", "it is compressed with gzip; decompress it, or end its name in .gz"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it, or end its name in .zst"},
    {"BZh", "it is compressed with bzip2; decompress it first"},
    {"\xfd\x37zXZ", "it is compressed with xz; decompress it first"},
    {"\x04\x22\x4d\x18", "it is compressed with lz4; decompress it first"},
    {"PK\x03\x04", "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {"\xd0\xcf\x11\xe0", "it is an Office document; save it as CSV"},
    {"PAR1", "it is a Parquet file; name that format, as in parquet.`path`"},
};

#define NEEDS_ENCODING(name) "it is " name "; set the option \"encoding\" to \"" name "\", or save it as UTF-8"

/* Whether every second byte is NUL, and no other. */
static bool alternates(nh_slice head, size_t first_nul) {
    enum { LEAST_BYTES = 8, BYTES_SEEN = 32 };
    for (size_t i = 0; i < nh_min(head.size, BYTES_SEEN); i++)
        if ((head.data[i] == '\0') != (i % 2 == first_nul))
            return false;
    return head.size >= LEAST_BYTES;
}

static const char *explain_wide(nh_slice head) {
    if (head.size >= 4 && (memcmp(head.data, "\xff\xfe\0\0", 4) == 0 || memcmp(head.data, "\0\0\xfe\xff", 4) == 0))
        return NEEDS_ENCODING("UTF-32");
    if (strncmp(head.data, "\xff\xfe", 2) == 0 || strncmp(head.data, "\xfe\xff", 2) == 0)
        return NEEDS_ENCODING("UTF-16");
    return alternates(head, 1) ? NEEDS_ENCODING("UTF-16LE") : alternates(head, 0) ? NEEDS_ENCODING("UTF-16BE") : NULL;
}

static const char *explain_any(nh_slice head) {
    for (size_t i = 0; i < NH_COUNT_OF(signatures); i++)
        if (strncmp(head.data, signatures[i].start, strlen(signatures[i].start)) == 0)
            return signatures[i].explanation;
    const char *wide = explain_wide(head);
    if (wide || strlen(head.data) >= head.size)
        return wide;
    return "it holds NUL bytes, so it is binary, or UTF-16 that needs the option \"encoding\"";
}

static nh_status check(nh_source *source, const char *(*explain)(nh_slice head), nh_error *err) {
    char head[256] = {0};
    NH_TRY(source->read(source, 0, head, nh_min(source->size, sizeof head - 1), err));
    const char *explanation = explain((nh_slice){head, nh_min(source->size, sizeof head - 1)});
    return explanation ? nh_fail(err, "UNSUPPORTED_FILE", "cannot read \"%s\": %s", source->name, explanation) : NH_OK;
}

nh_status nh_check_signature(nh_source *source, nh_error *err) { return check(source, explain_any, err); }

nh_status nh_refuse_wide_text(nh_source *source, nh_error *err) { return check(source, explain_wide, err); }
