/* pattern.h: Python's regular expressions in PCRE2's spelling. Only what both run in the same way is translated. */
#pragma once
#include "base/bytes.h"
#include "functions/python/greedy.h"

/* The values of re.I and so on. */
enum {
    NH_RE_ANY_CASE = 2,
    NH_RE_LINES = 8,
    NH_RE_DOT_ALL = 16,
    NH_RE_UNICODE = 32,
    NH_RE_VERBOSE = 64,
    NH_RE_ASCII = 256
};
enum { NH_RE_MOST_GROUPS = 100 };

typedef struct {
    const char *for_ascii, *for_unicode; /* The first is quicker, but only for subjects in ASCII. */
    bool needs_tables;                   /* It asks for the class or case of characters beyond ASCII. */
    size_t group_count;
    const char *names[NH_RE_MOST_GROUPS + 1]; /* By number; NULL for a group that has none. */
    nh_greedy greedy;
    uint8_t group_steps[NH_RE_MOST_GROUPS + 1]
                       [2]; /* The first of each group's steps in that, and the one after them. */
} nh_py_pattern;

/* Fails with PYTHON_NOT_COMPILED, for a malformed pattern too. */
NH_MUST_USE nh_status nh_py_translate_pattern(nh_arena *arena, nh_slice source, int64_t flags, nh_py_pattern *out,
                                              nh_error *err);
/* Its number, or zero. */
size_t nh_py_group_named(const nh_py_pattern *pattern, nh_slice name);
