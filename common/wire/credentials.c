/* credentials.c: reads credentials and checks them, because a handshake would fail without saying why. */
#include "wire/credentials.h"
#include "base/file.h"
#include "base/secret.h"
#include "wire/entropy.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mbedtls/version.h>
#include <mbedtls/x509_crt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define INVALID "INVALID_CREDENTIALS"

/* Mbed TLS 3 blinds what it computes with a key. */
#if MBEDTLS_VERSION_MAJOR >= 3
#define BLINDING , nh_entropy, NULL
#else
#define BLINDING
#endif

enum { MAX_FILE_BYTES = 1 << 20 };

static nh_status check_private(const char *path, const struct stat *status, bool is_secret, nh_error *err) {
    if (status->st_uid != geteuid() && status->st_uid != 0)
        return nh_fail(err, INVALID, "\"%s\" belongs to another user; use a copy of your own", path);
    if (is_secret && status->st_mode & (S_IRWXG | S_IRWXO))
        return nh_fail(err, INVALID, "other users have access to the key \"%s\"; run chmod 600 on it", path);
    if (status->st_mode & (S_IWGRP | S_IWOTH))
        return nh_fail(err, INVALID, "other users can change \"%s\"; run chmod go-w on it", path);
    return NH_OK;
}

static nh_status read_open_file(nh_arena *arena, int fd, const char *path, bool is_secret, const char **out,
                                nh_error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return nh_fail(err, INVALID, "\"%s\" is not a certificate or a key", path);
    NH_TRY(check_private(path, &status, is_secret, err));
    char *text;
    NH_TRY(nh_arena_take_secret(arena, (size_t)status.st_size + 1, &text, err));
    *out = text;
    return nh_read_at(fd, path, 0, text, (size_t)status.st_size, err);
}

nh_status nh_read_private_file(nh_arena *arena, const char *path, bool is_secret, const char **out, nh_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return nh_fail(err, INVALID, "cannot read \"%s\": %s", path, strerror(errno));
    nh_status status = read_open_file(arena, fd, path, is_secret, out, err);
    close(fd);
    return status;
}

static nh_status read_file(nh_arena *arena, const char *folder, const char *name, const char **out, nh_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (access(path, R_OK) != 0)
        return nh_fail(err, INVALID, "cannot read \"%s\": %s; credentials are a folder that `nhctl cluster init` made",
                       path, strerror(errno));
    return nh_read_private_file(arena, path, strcmp(name, NH_KEY_FILE) == 0, out, err);
}

typedef struct {
    mbedtls_x509_crt authority, certificate;
    mbedtls_pk_context key;
} parsed;

static int parse_certificate(mbedtls_x509_crt *out, const char *text) {
    return mbedtls_x509_crt_parse(out, (const unsigned char *)text, strlen(text) + 1);
}

/* NULL if there is none. */
static const char *find_fault(const nh_credentials *credentials, parsed *self) {
    if (credentials->authority && parse_certificate(&self->authority, credentials->authority) != 0)
        return NH_AUTHORITY_FILE " is not a certificate in PEM";
    if (parse_certificate(&self->certificate, credentials->certificate) != 0)
        return NH_CERTIFICATE_FILE " is not a certificate in PEM";
    const unsigned char *key = (const unsigned char *)credentials->key;
    if (mbedtls_pk_parse_key(&self->key, key, strlen(credentials->key) + 1, NULL, 0 BLINDING) != 0)
        return NH_KEY_FILE " is not a key in PEM without a password";
    if (mbedtls_pk_check_pair(&self->certificate.pk, &self->key BLINDING) != 0)
        return NH_KEY_FILE " is not the key of " NH_CERTIFICATE_FILE;
    uint32_t flags = 0;
    if (!credentials->authority ||
        mbedtls_x509_crt_verify(&self->certificate, &self->authority, NULL, NH_MEMBER_NAME, &flags, NULL, NULL) == 0)
        return NULL;
    if (flags & MBEDTLS_X509_BADCERT_EXPIRED)
        return "by this machine's clock they have expired; make new ones with `nhctl cluster init`";
    if (flags & MBEDTLS_X509_BADCERT_FUTURE)
        return "by this machine's clock they are not yet valid";
    if (flags & MBEDTLS_X509_BADCERT_CN_MISMATCH)
        return NH_CERTIFICATE_FILE " is not for the name \"" NH_MEMBER_NAME "\"";
    return NH_AUTHORITY_FILE " does not vouch for " NH_CERTIFICATE_FILE;
}

static const char *fault_of(const nh_credentials *credentials) {
    parsed self;
    mbedtls_x509_crt_init(&self.authority);
    mbedtls_x509_crt_init(&self.certificate);
    mbedtls_pk_init(&self.key);
    const char *fault = find_fault(credentials, &self);
    mbedtls_x509_crt_free(&self.authority);
    mbedtls_x509_crt_free(&self.certificate);
    mbedtls_pk_free(&self.key);
    return fault;
}

static nh_status check_contents(const nh_credentials *credentials, nh_error *err) {
    const char *fault = fault_of(credentials);
    return fault ? nh_fail(err, INVALID, "cannot use the credentials in \"%s\": %s", credentials->folder, fault)
                 : NH_OK;
}

nh_status nh_credentials_load(nh_arena *arena, const char *folder, const nh_credentials **out, nh_error *err) {
    nh_credentials *credentials;
    NH_NEW(arena, credentials, 1, err);
    NH_TRY(nh_absolute_path(arena, folder, &credentials->folder, err));
    NH_TRY(read_file(arena, folder, NH_AUTHORITY_FILE, &credentials->authority, err));
    NH_TRY(read_file(arena, folder, NH_CERTIFICATE_FILE, &credentials->certificate, err));
    NH_TRY(read_file(arena, folder, NH_KEY_FILE, &credentials->key, err));
    NH_TRY(check_contents(credentials, err));
    *out = credentials;
    return NH_OK;
}

nh_status nh_credentials_load_pair(nh_arena *arena, const char *certificate_path, const char *key_path,
                                   const nh_credentials **out, nh_error *err) {
    nh_credentials *pair;
    NH_NEW(arena, pair, 1, err);
    NH_TRY(nh_read_private_file(arena, certificate_path, false, &pair->certificate, err));
    NH_TRY(nh_read_private_file(arena, key_path, true, &pair->key, err));
    if (fault_of(pair))
        return nh_fail(err, INVALID, "\"%s\" and \"%s\" are not a certificate and its key, in PEM without a password",
                       certificate_path, key_path);
    *out = pair;
    return NH_OK;
}
