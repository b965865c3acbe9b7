/* text.h: helpers for nh_str. They work on any text, in a function's body or outside it. */
#pragma once
#include "native_abi.h"

/* To print an nh_str: printf("<%.*s>", NH_STR_ARGS(word)). */
#define NH_STR_ARGS(text) (int)(text).size, (text).data

static inline nh_str nh_cstr(const char *text) { return (nh_str){text, __builtin_strlen(text)}; }

static inline bool nh_str_equal(nh_str a, nh_str b) {
    return a.size == b.size && (a.size == 0 || __builtin_memcmp(a.data, b.data, a.size) == 0);
}

/* Cuts text at runs of ASCII separators, as strtok does, but changes nothing. It finds the edges of tokens 64 bytes at
 * a time, where a loop over bytes would mispredict a branch for each token.
 *     nh_tokens tokens = nh_tokens_of(line, " ,");
 *     for (nh_str token; nh_next_token(&tokens, &token);) ... */
typedef struct {
    nh_str text;
    const char *separators;
    size_t block_end;
    uint64_t edges;    /* Those left in the block: a bit wherever a token starts or has just ended. */
    uint64_t in_token; /* Whether the block ends inside one. */
} nh_tokens;

#define NH_INLINE static inline __attribute__((always_inline, unused))

NH_INLINE nh_tokens nh_tokens_of(nh_str text, const char *separators) { return (nh_tokens){text, separators, 0, 0, 0}; }

/* A bit for each of the `count` bytes at `at`, at most 16, that is not a separator. */
NH_INLINE uint64_t nh_tokens_classify(const nh_tokens *self, size_t at, size_t count) {
    size_t separator_count = __builtin_strlen(self->separators);
#ifdef __SSE2__
    if (self->text.size >= 16) {
        /* The last load overlaps the one before, so that none goes past the end. */
        char bytes __attribute__((vector_size(16))), found __attribute__((vector_size(16))) = {0};
        __builtin_memcpy(&bytes, self->text.data + at + count - 16, 16);
        for (size_t i = 0; i < separator_count; i++)
            found |= (__typeof__(found))(bytes == self->separators[i]);
        return (uint64_t)(__builtin_ia32_pmovmskb128(found) ^ 0xffff) >> (16 - count);
    }
#endif
    uint64_t bits = 0;
    for (size_t byte = 0; byte < count; byte++) {
        bool found = false;
        for (size_t i = 0; i < separator_count; i++)
            found |= self->text.data[at + byte] == self->separators[i];
        bits |= (uint64_t)!found << byte;
    }
    return bits;
}

NH_INLINE bool nh_tokens_next_edge(nh_tokens *self, size_t *out) {
    while (!self->edges) {
        size_t start = self->block_end, size = self->text.size;
        if (start > size)
            return false;
        uint64_t bits = 0;
        for (size_t at = start; at < size && at < start + 64; at += 16)
            bits |= nh_tokens_classify(self, at, size - at < 16 ? size - at : 16) << (at - start);
        self->edges = bits ^ (bits << 1 | self->in_token);
        self->in_token = bits >> 63;
        self->block_end += 64;
    }
    *out = self->block_end - 64 + (size_t)__builtin_ctzll(self->edges);
    self->edges &= self->edges - 1;
    return true;
}

/* False when there is none left. A token is never empty. */
NH_INLINE bool nh_next_token(nh_tokens *self, nh_str *token) {
    size_t start, end;
    if (!nh_tokens_next_edge(self, &start) || !nh_tokens_next_edge(self, &end))
        return false;
    *token = (nh_str){self->text.data + start, end - start};
    return true;
}
