/* manifest.c: see manifest.h. */
#include "formats/cache/manifest.h"
#include "base/file.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static const char signature[] = "nohassle cache\n";
enum { VERSION = 1, SIGNATURE_BYTES = sizeof signature - 1, MOST_BYTES = 1 << 26 };

void nh_cache_manifest_put(nh_bytes *out, const nh_cache_manifest *manifest) {
    assert(out->size == 0);
    nh_bytes_put(out, signature);
    nh_cache_put_number(out, VERSION);
    nh_cache_put_number(out, manifest->generation);
    nh_cache_put_text(out, manifest->holds);
    nh_cache_put_text(out, manifest->fingerprint);
    nh_cache_put_number(out, manifest->part_count);
    for (size_t i = 0; i < manifest->part_count; i++) {
        nh_cache_put_number(out, manifest->parts[i].size);
        nh_cache_put_number(out, manifest->parts[i].checksum);
        nh_cache_put_number(out, manifest->parts[i].stamp);
    }
    nh_cache_put_number(out, nh_cache_checksum((nh_slice){out->data, out->size}));
}

static nh_status get_text(nh_field_reader *in, nh_arena *arena, const char **out, nh_error *err) {
    nh_slice text = nh_cache_get_bytes(in);
    return nh_check_allocated(*out = nh_arena_text(arena, text.data, text.size), err);
}

static nh_status get_fields(nh_field_reader *in, nh_arena *arena, nh_cache_manifest *out, nh_error *err) {
    nh_listed_part *parts;
    out->generation = nh_cache_get_number(in, UINT64_MAX);
    NH_TRY(get_text(in, arena, &out->holds, err));
    NH_TRY(get_text(in, arena, &out->fingerprint, err));
    out->part_count = nh_cache_get_number(in, in->rest.size / sizeof *parts);
    NH_TAKE(arena, parts, out->part_count, err);
    for (size_t i = 0; i < out->part_count; i++) {
        parts[i].size = nh_cache_get_number(in, UINT64_MAX);
        parts[i].checksum = nh_cache_get_number(in, UINT64_MAX);
        parts[i].stamp = nh_cache_get_number(in, UINT64_MAX);
    }
    out->parts = parts;
    in->failed |= out->part_count == 0 || in->rest.size > 0;
    return NH_OK;
}

static nh_status parse(nh_slice bytes, const char *path, nh_arena *arena, nh_cache_manifest *out, nh_error *err) {
    bytes.size -= sizeof(uint64_t);
    if (nh_cache_checksum(bytes) != nh_load64(bytes.data + bytes.size))
        return nh_fail_damaged(err, path, "fails its checksum");
    nh_field_reader in = {{bytes.data + SIGNATURE_BYTES, bytes.size - SIGNATURE_BYTES},
                          .failed = memcmp(bytes.data, signature, SIGNATURE_BYTES) != 0};
    uint64_t version = nh_cache_get_number(&in, UINT64_MAX);
    if (version > VERSION)
        return nh_fail(err, "CACHE_TOO_NEW",
                       "\"%s\" is of version %" PRIu64 " of the cache format, and this release reads up to version %d; "
                       "upgrade nohassle or choose another path",
                       path, version, VERSION);
    NH_TRY(get_fields(&in, arena, out, err));
    return in.failed ? nh_fail_damaged(err, path, "is not a manifest") : NH_OK;
}

static nh_status read_open(int fd, const char *path, nh_arena *arena, nh_cache_manifest *out, nh_error *err) {
    struct stat status;
    char *bytes;
    if (fstat(fd, &status) != 0)
        return nh_fail_errno(err, errno, "cannot read \"%s\"", path);
    size_t size = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode) || size < SIGNATURE_BYTES + sizeof(uint64_t) || size > MOST_BYTES)
        return nh_fail_damaged(err, path, "is not a manifest");
    NH_TAKE(arena, bytes, size, err);
    NH_TRY(nh_read_at(fd, path, 0, bytes, size, err));
    return parse((nh_slice){bytes, size}, path, arena, out, err);
}

nh_status nh_cache_manifest_read(nh_arena *arena, const char *folder, nh_cache_manifest *out, nh_error *err) {
    const char *path = nh_arena_printf(arena, "%s/" NH_CACHE_MANIFEST, folder);
    NH_TRY(nh_check_allocated(path, err));
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return nh_fail(err, "CACHE_NOT_FOUND", "there is no cache at \"%s\": it has no " NH_CACHE_MANIFEST, folder);
    if (fd < 0)
        return nh_fail_errno(err, errno, "cannot open \"%s\"", path);
    nh_status status = read_open(fd, path, arena, out, err);
    close(fd);
    return status;
}

nh_digest nh_cache_content(const nh_cache_manifest *manifest) {
    struct {
        uint64_t checksum;
        char earlier[sizeof(nh_digest) - 1];
    } link;
    nh_digest digest = nh_digest_of(nh_slice_of(manifest->holds));
    for (size_t i = 0; i < manifest->part_count; i++) {
        link.checksum = manifest->parts[i].checksum;
        memcpy(link.earlier, digest.text, sizeof link.earlier);
        digest = nh_digest_of((nh_slice){(const char *)&link, sizeof link});
    }
    return digest;
}
