/* new_credentials.c: makes a cluster's credentials. The authority's key signs once and is never stored. */
#include "base/file.h"
#include "wire/credentials.h"
#include "wire/entropy.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mbedtls/error.h>
#include <mbedtls/oid.h>
#include <mbedtls/x509_crt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PEM_BYTES = 2048 };

/* Long ago, so that no slow clock finds a new certificate not yet valid. */
static const char valid_from[] = "20000101000000";

typedef struct {
    mbedtls_pk_context authority_key, member_key;
    char authority_name[64], valid_until[32];
    unsigned char authority[PEM_BYTES], certificate[PEM_BYTES], key[PEM_BYTES];
} mint;

static int make_key(mbedtls_pk_context *key) {
    int result = mbedtls_pk_setup(key, mbedtls_pk_info_from_type(MBEDTLS_PK_ECKEY));
    return result ? result : mbedtls_ecp_gen_key(MBEDTLS_ECP_DP_SECP256R1, mbedtls_pk_ec(*key), nh_entropy, NULL);
}

/* Some clients of the status page, such as Prometheus, look for the name only here. */
static int set_alternative_name(mbedtls_x509write_cert *draft) {
    static const unsigned char names[] = "\x30\x0a\x82\x08" NH_MEMBER_NAME; /* In DER, a sequence of one DNS name. */
    _Static_assert(sizeof NH_MEMBER_NAME - 1 == 0x08, "the lengths above");
    return mbedtls_x509write_crt_set_extension(draft, MBEDTLS_OID_SUBJECT_ALT_NAME,
                                               MBEDTLS_OID_SIZE(MBEDTLS_OID_SUBJECT_ALT_NAME), false, names,
                                               sizeof names - 1);
}

static int describe(mint *self, bool is_authority, mbedtls_x509write_cert *draft, mbedtls_mpi *serial) {
    const char *subject = is_authority ? self->authority_name : "CN=" NH_MEMBER_NAME;
    unsigned usage = is_authority ? MBEDTLS_X509_KU_KEY_CERT_SIGN : MBEDTLS_X509_KU_DIGITAL_SIGNATURE;
    mbedtls_x509write_crt_set_md_alg(draft, MBEDTLS_MD_SHA256);
    mbedtls_x509write_crt_set_issuer_key(draft, &self->authority_key);
    mbedtls_x509write_crt_set_subject_key(draft, is_authority ? &self->authority_key : &self->member_key);
    int result = mbedtls_mpi_lset(serial, is_authority ? 1 : 2);
    result = result ? result : mbedtls_x509write_crt_set_serial(draft, serial);
    result = result ? result : mbedtls_x509write_crt_set_issuer_name(draft, self->authority_name);
    result = result ? result : mbedtls_x509write_crt_set_subject_name(draft, subject);
    result = result ? result : mbedtls_x509write_crt_set_validity(draft, valid_from, self->valid_until);
    result = result ? result : mbedtls_x509write_crt_set_basic_constraints(draft, is_authority, is_authority ? 0 : -1);
    result = result ? result : mbedtls_x509write_crt_set_key_usage(draft, usage);
    result = result || is_authority ? result : set_alternative_name(draft);
    result = result ? result : mbedtls_x509write_crt_set_subject_key_identifier(draft);
    return result ? result : mbedtls_x509write_crt_set_authority_key_identifier(draft);
}

static int sign(mint *self, bool is_authority, unsigned char *pem) {
    mbedtls_x509write_cert draft;
    mbedtls_mpi serial;
    mbedtls_x509write_crt_init(&draft);
    mbedtls_mpi_init(&serial);
    int result = describe(self, is_authority, &draft, &serial);
    result = result ? result : mbedtls_x509write_crt_pem(&draft, pem, PEM_BYTES, nh_entropy, NULL);
    mbedtls_mpi_free(&serial);
    mbedtls_x509write_crt_free(&draft);
    return result;
}

static nh_status make_texts(mint *self, nh_error *err) {
    const time_t seconds_in_year = (time_t)36525 * 864;
    uint64_t id;
    NH_TRY(nh_system_random(&id, sizeof id, err));
    snprintf(self->authority_name, sizeof self->authority_name, "CN=nohassle cluster %016" PRIx64, id);
    time_t end = time(NULL) + NH_CREDENTIAL_YEARS * seconds_in_year;
    strftime(self->valid_until, sizeof self->valid_until, "%Y%m%d%H%M%S", gmtime_r(&end, &(struct tm){0}));
    int result = make_key(&self->authority_key);
    result = result ? result : make_key(&self->member_key);
    result = result ? result : sign(self, true, self->authority);
    result = result ? result : sign(self, false, self->certificate);
    result = result ? result : mbedtls_pk_write_key_pem(&self->member_key, self->key, PEM_BYTES);
    if (result == 0)
        return NH_OK;
    char reason[128];
    mbedtls_strerror(result, reason, sizeof reason);
    return nh_fail(err, "INVALID_CREDENTIALS", "cannot make credentials: %s", reason);
}

static nh_status fail_in_use(const char *path, nh_error *err) {
    return nh_fail(err, "PATH_ALREADY_EXISTS",
                   "\"%s\" is in use, and credentials are never overwritten; name a new folder", path);
}

static nh_status write_private(DIR *folder, const char *path, const char *name, const unsigned char *text,
                               nh_error *err) {
    int fd = openat(dirfd(folder), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST ? fail_in_use(path, err) : nh_fail_errno(err, errno, "cannot write \"%s\"", path);
    nh_status status = nh_write_all(fd, path, text, strlen((const char *)text), err);
    if (status == NH_OK && fsync(fd) != 0)
        status = nh_fail_errno(err, errno, "cannot write \"%s\"", path);
    close(fd);
    if (status != NH_OK)
        unlinkat(dirfd(folder), name, 0);
    return status;
}

static nh_status fill(const mint *self, DIR *folder, const char *path, nh_error *err) {
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return fail_in_use(path, err);
    if (fchmod(dirfd(folder), 0700) != 0)
        return nh_fail_errno(err, errno, "cannot keep \"%s\" from other users", path);
    const char *names[] = {NH_AUTHORITY_FILE, NH_CERTIFICATE_FILE, NH_KEY_FILE};
    const unsigned char *texts[] = {self->authority, self->certificate, self->key};
    size_t written = 0;
    while (written < NH_COUNT_OF(names) && write_private(folder, path, names[written], texts[written], err) == NH_OK)
        written++;
    if (written == NH_COUNT_OF(names))
        return NH_OK;
    while (written > 0)
        unlinkat(dirfd(folder), names[--written], 0);
    return NH_FAILED;
}

/* In place, because no rename can replace a volume, the working folder, or one whose parent is root's. */
static nh_status store(const mint *self, const char *path, nh_error *err) {
    DIR *folder = mkdir(path, 0700) == 0 || errno == EEXIST ? opendir(path) : NULL;
    if (!folder)
        return nh_fail_errno(err, errno, "cannot make the folder \"%s\"", path);
    nh_status status = fill(self, folder, path, err);
    closedir(folder);
    return status;
}

nh_status nh_credentials_create(const char *folder, nh_error *err) {
    mint self;
    mbedtls_pk_init(&self.authority_key);
    mbedtls_pk_init(&self.member_key);
    nh_status status = make_texts(&self, err);
    if (status == NH_OK)
        status = store(&self, folder, err);
    mbedtls_pk_free(&self.authority_key);
    mbedtls_pk_free(&self.member_key);
    explicit_bzero(&self, sizeof self);
    return status;
}
