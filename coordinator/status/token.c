/* token.c: see token.h. */
#include "coordinator/status/token.h"
#include "base/file.h"
#include "base/system.h"
#include "wire/credentials.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mbedtls/constant_time.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* Those that need no escape in a header or a link. */
#define TOKEN_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._~+/="

enum { RANDOM_BYTES = 24, LEAST_CHARACTERS = 24 };

/* By a rename, so the file is whole, and private whatever was there. */
static nh_status write_private(const char *folder, const char *name, const char *text, nh_error *err) {
    char path[PATH_MAX], draft[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    snprintf(draft, sizeof draft, "%s/.%s.XXXXXX", folder, name);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return nh_fail_errno(err, errno, "cannot write \"%s\"", path);
    nh_status status = nh_write_all(fd, path, text, strlen(text), err);
    if (status == NH_OK && (fsync(fd) != 0 || rename(draft, path) != 0))
        status = nh_fail_errno(err, errno, "cannot write \"%s\"", path);
    close(fd);
    if (status != NH_OK)
        unlink(draft);
    return status;
}

static nh_status make_token(const char *folder, nh_error *err) {
    unsigned char random[RANDOM_BYTES];
    NH_TRY(nh_system_random(random, sizeof random, err));
    char line[sizeof(nh_token)];
    for (size_t i = 0; i < sizeof random; i++)
        snprintf(line + 2 * i, sizeof line - 2 * i, "%02x\n", random[i]);
    return write_private(folder, NH_TOKEN_FILE, line, err);
}

nh_status nh_token_load(nh_arena *arena, const char *folder, nh_token *out, nh_error *err) {
    const char *text, *path = nh_arena_printf(arena, "%s/" NH_TOKEN_FILE, folder);
    NH_TRY(nh_check_allocated(path, err));
    if (access(path, F_OK) != 0)
        NH_TRY(make_token(folder, err));
    NH_TRY(nh_read_private_file(arena, path, true, &text, err));
    size_t length = strspn(text, TOKEN_CHARACTERS);
    if (length < LEAST_CHARACTERS || length >= sizeof out->text || text[length + strspn(text + length, "\r\n")])
        return nh_fail(err, "INVALID_CREDENTIALS",
                       "\"%s\" must be one line of %d to %zu letters and digits; remove it to get a new token", path,
                       LEAST_CHARACTERS, sizeof out->text - 1);
    *out = (nh_token){0};
    memcpy(out->text, text, length);
    return NH_OK;
}

/* One that is already right stays, so that a full disk does not stop a restart. */
nh_status nh_token_write_link(nh_arena *arena, const nh_token *token, const char *folder, const char *url,
                              nh_error *err) {
    char link[1024];
    snprintf(link, sizeof link, "%s/#token=%s\n", url, token->text);
    const char *old, *path = nh_arena_printf(arena, "%s/" NH_LINK_FILE, folder);
    if (path && nh_read_private_file(arena, path, true, &old, err) == NH_OK && strcmp(old, link) == 0)
        return NH_OK;
    return write_private(folder, NH_LINK_FILE, link, err);
}

bool nh_token_admits(const nh_token *token, const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *text = authorization + strlen(scheme);
    text += strspn(text, " ");
    nh_token shown = {0};
    memcpy(shown.text, text, strnlen(text, sizeof shown.text));
    return mbedtls_ct_memcmp(&shown, token, sizeof shown) == 0;
}
