/* credentials.h: what makes a process a member of a cluster: a folder with a key, its certificate, and that of the
 * authority which signed it. Members are equals, since each may run code on the others. */
#pragma once
#include "base/arena.h"

/* Every member's certificate bears this name in place of its host's, so machines need no names and may change them. */
#define NH_MEMBER_NAME "nohassle"
#define NH_AUTHORITY_FILE "ca.pem"
#define NH_CERTIFICATE_FILE "cert.pem"
#define NH_KEY_FILE "key.pem"

enum { NH_CREDENTIAL_YEARS = 10 };

typedef struct {
    const char *folder;
    const char *authority, *certificate, *key; /* In PEM. */
} nh_credentials;

/* Makes a new cluster's, in a folder that is new or empty. A failure leaves no file. */
NH_MUST_USE nh_status nh_credentials_create(const char *folder, nh_error *err);
/* Fails with INVALID_CREDENTIALS if a file is missing, if others can read the key or replace any file, or if the
 * files do not fit together or are out of date. The arena wipes the key when it is freed. */
NH_MUST_USE nh_status nh_credentials_load(nh_arena *arena, const char *folder, const nh_credentials **out,
                                          nh_error *err);
/* The same for a certificate from elsewhere and its key. They have no folder and no authority. */
NH_MUST_USE nh_status nh_credentials_load_pair(nh_arena *arena, const char *certificate_path, const char *key_path,
                                               const nh_credentials **out, nh_error *err);
/* Reads a file that no other user can change, nor read if it is secret. The arena wipes the text. */
NH_MUST_USE nh_status nh_read_private_file(nh_arena *arena, const char *path, bool is_secret, const char **out,
                                           nh_error *err);
