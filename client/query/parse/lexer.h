/* lexer.h: cuts SQL text into tokens, leaving out white space and comments. */
#pragma once
#include "query/place.h"

typedef enum {
    NH_TOKEN_END,
    NH_TOKEN_WORD,   /* A name or keyword; only its place in the grammar says which. */
    NH_TOKEN_QUOTED, /* A name in backticks. */
    NH_TOKEN_STRING, /* With its quotes, and the r of a raw one. */
    NH_TOKEN_NUMBER, /* With its suffix, without a sign. */
    NH_TOKEN_SYMBOL,
} nh_token_kind;

typedef struct {
    nh_token_kind kind;
    nh_slice text; /* As written. */
} nh_token;

/* So many NH_TOKEN_END follow the last token, so that looking ahead needs no check. */
enum { NH_LOOKAHEAD = 4 };

/* The tokens point into the text, which must be valid UTF-8. */
NH_MUST_USE nh_status nh_sql_lex(nh_arena *arena, const char *text, nh_token **out, nh_error *err);

/* Whether it is this symbol or, ignoring case, this keyword. */
static inline bool nh_token_is(const nh_token *token, const char *text) {
    return (token->kind == NH_TOKEN_WORD || token->kind == NH_TOKEN_SYMBOL) && token->text.size == strlen(text) &&
           strncasecmp(token->text.data, text, token->text.size) == 0;
}
/* `choices` are separated by spaces. */
bool nh_token_is_one_of(const nh_token *token, const char *choices);
static inline bool nh_token_is_name(const nh_token *token) {
    return token->kind == NH_TOKEN_WORD || token->kind == NH_TOKEN_QUOTED;
}

/* Appends what a name or string stands for, without quotes and escapes. */
void nh_token_decode(const nh_token *token, nh_bytes *out);
