/* json_scan.h: checks JSON text and lists its values on a tape, in the order in which they start. An array is followed
 * by its elements and an object by a key and a value for each member, and each knows where it ends, so a reader skips
 * what it does not want in one step. Nothing is copied or decoded until it is asked for. */
#pragma once
#include "base/bytes.h"
#include "base/map.h"

/* As for Spark, deeper text is malformed. So every walk of a tape may recurse. */
enum { NH_MAX_JSON_DEPTH = 1000 };

typedef enum {
    NH_JSON_NULL,
    NH_JSON_BOOLEAN,
    NH_JSON_INTEGER,
    NH_JSON_REAL, /* With a fraction or an exponent, or not finite. */
    NH_JSON_STRING,
    NH_JSON_ARRAY,
    NH_JSON_OBJECT,
} nh_json_kind;

typedef struct {
    const char *text;   /* As written, but for a string's quotes. Borrowed. */
    uint32_t size;      /* Of the text, or for an array or object the number of its elements or members. */
    uint32_t end;       /* The token after this one and all that it holds. */
    uint32_t text_size; /* Only of an array or object. */
    uint8_t kind;
    bool has_escapes;
} nh_json_token;

/* What is accepted beyond RFC 8259. */
typedef enum {
    NH_JSON_SINGLE_QUOTES = 1 << 0,
    NH_JSON_CONTROL_CHARACTERS = 1 << 1, /* In strings, without an escape. */
    NH_JSON_NON_FINITE = 1 << 2,         /* NaN, Infinity and INF, without quotes. */
    NH_JSON_LEADING_ZEROS = 1 << 3,
    NH_JSON_ANY_ESCAPE = 1 << 4,
    NH_JSON_BARE_KEYS = 1 << 5,
    NH_JSON_COMMENTS = 1 << 6,
} nh_json_leniency;

/* Start with `budget` and `leniency` set. To reuse it, set `count` to zero. */
typedef struct {
    nh_budget *budget;
    unsigned leniency;
    nh_json_token *tokens;
    size_t count, capacity;
    bool ran_out;           /* Set when a scan looks past the end of its text, so that more might change its verdict. */
    const char *reason;     /* Set if there is more to say of why a text is malformed. */
    const char *last_sound; /* After a scan of malformed text, a place shortly before the fault. */
} nh_json_tape;
void nh_json_tape_free(nh_json_tape *tape);

#define NH_JSON_LAST_COMMA "no comma may follow the last item"

/* In place of a token: there is no value, as in text that is blank, or the text is not JSON. */
#define NH_JSON_ABSENT UINT32_MAX
#define NH_JSON_MALFORMED (UINT32_MAX - 1)
static inline bool nh_json_is(const nh_json_tape *tape, uint32_t token, nh_json_kind kind) {
    return token < NH_JSON_MALFORMED && tape->tokens[token].kind == kind;
}

/* Adds the first value of the text, and leaves what follows it in *text. That is valid UTF-8 of at most 1 GiB, and is
 * followed by padding. */
NH_MUST_USE nh_status nh_json_scan(nh_json_tape *tape, nh_slice *text, uint32_t *root, nh_error *err);

/* What follows any white space and allowed comments. */
nh_slice nh_json_skip_space(nh_json_tape *tape, nh_slice text);

/* Records are objects that tend to repeat one order of keys. So each key remembers its lead, the bytes from its value
 * to the next one, and while those recur one comparison stands for the comma, the key, the colon and any space. */
enum { NH_JSON_LEAD_BYTES = 48 };
typedef struct nh_json_key {
    nh_slice name;
    uint32_t *values;             /* Gets the token of its value in each row; NULL if that is not wanted. */
    struct nh_json_key *follower; /* Where the lead goes; NULL is the end of the object. */
    uint32_t lead_size;           /* Zero if none is known. */
    char lead[NH_JSON_LEAD_BYTES];
} nh_json_key;

/* Start with `arena` set. */
typedef struct {
    nh_arena *arena;
    nh_map by_name;
    nh_json_key opening, other; /* These stand for the brace, and for any key that is not remembered. */
    size_t stranger_count;      /* Not zero once a scan has met a key that was not added. */
} nh_json_keys;

/* Finds it, if it was added before. */
NH_MUST_USE nh_status nh_json_keys_add(nh_json_keys *keys, nh_slice name, nh_json_key **out, nh_error *err);
/* As nh_json_scan, for text that starts with a brace. It checks the whole object, but adds only the wanted values. If
 * the object is not sound, the row's entries in `values` are arbitrary. */
NH_MUST_USE nh_status nh_json_scan_record(nh_json_tape *tape, nh_json_keys *keys, size_t row, nh_slice *text,
                                          bool *is_sound, nh_error *err);

/* Most keys are too short to pay for a call. */
static NH_ALWAYS_INLINE bool nh_json_same_text(nh_slice a, nh_slice b) {
    size_t size = a.size;
    if (size != b.size || size == 0)
        return size == b.size;
    if (size < 4)
        return a.data[0] == b.data[0] && a.data[size / 2] == b.data[size / 2] && a.data[size - 1] == b.data[size - 1];
    if (size <= 8)
        return memcmp(a.data, b.data, 4) == 0 && memcmp(a.data + size - 4, b.data + size - 4, 4) == 0;
    return memcmp(a.data, b.data, size) == 0;
}
/* For a map of structs that start with their name as a slice. If none has this name, *place is the key for it. */
void *nh_json_find_named(const nh_map *map, nh_slice name, uint64_t *place);

/* What may follow a backslash, besides u. */
#define NH_JSON_ESCAPES "\"\\/bfnrt"
/* Writes a string without its escapes, which never makes it longer, and gives the size. */
size_t nh_json_unescape(const nh_json_token *string, char *out);
/* What a string stands for, or how any other scalar is written. It is in the arena if it had escapes. */
static inline NH_MUST_USE nh_status nh_json_text(nh_arena *arena, const nh_json_token *scalar, nh_slice *out,
                                                 nh_error *err) {
    *out = (nh_slice){scalar->text, scalar->size};
    if (NH_LIKELY(!scalar->has_escapes))
        return NH_OK;
    char *text;
    NH_TAKE(arena, text, scalar->size, err);
    *out = (nh_slice){text, nh_json_unescape(scalar, text)};
    return NH_OK;
}

/* Moves *key on to the first of an object's keys, from there, that is this name, or else to the object's end. The
 * first key of all follows the object, and a key's value follows it. */
NH_MUST_USE nh_status nh_json_find_key(nh_arena *arena, const nh_json_tape *tape, uint32_t object, nh_slice name,
                                       uint32_t *key, nh_error *err);
