/* token.h: the secret that opens the status page, and its private files in the state folder. */
#pragma once
#include "base/arena.h"

#define NH_TOKEN_FILE "http-token"
#define NH_LINK_FILE "http-link"

/* Padded with zeros. */
typedef struct {
    char text[256];
} nh_token;

/* Makes one if the folder has none. */
NH_MUST_USE nh_status nh_token_load(nh_arena *arena, const char *folder, nh_token *out, nh_error *err);
/* The link carries the token in its fragment, which browsers send to nobody. */
NH_MUST_USE nh_status nh_token_write_link(nh_arena *arena, const nh_token *token, const char *folder, const char *url,
                                          nh_error *err);
/* Takes an Authorization header, or NULL. Its time does not depend on the token. */
bool nh_token_admits(const nh_token *token, const char *authorization);
