/* syntax.h: what a user asked for, before any name or type is resolved. A term is an expression and a relation is a
 * table; the SQL parser and dataframe calls make them alike, and binder.h turns them into plans. Both are immutable and
 * live in an arena, so trees share their parts. To make one, fill in a draft and call its `make`, which copies the
 * draft with its arrays and names. */
#pragma once
#include "plan/plan.h"

/* Deeper or larger terms are refused with NESTING_TOO_DEEP, so that every walk may recurse. The size counts shared
 * parts each time. */
enum { NH_MAX_TERM_DEPTH = 1500, NH_MAX_TERM_SIZE = 1000000 };

/* The only catalog, and the database of a session with no warehouse, as Spark calls them. */
#define NH_CATALOG_NAME "spark_catalog"
#define NH_DEFAULT_DATABASE "default"

/* Where in SQL text something was written. */
typedef struct {
    const char *text; /* Borrowed; NULL for what a dataframe call made. */
    size_t offset;
} nh_place;

typedef struct {
    const char *const *items;
    size_t count;
} nh_names;

typedef struct nh_term nh_term;
typedef struct nh_relation nh_relation;

typedef struct {
    const nh_term *const *items;
    size_t count;
} nh_terms;

typedef enum {
    NH_TERM_LITERAL,  /* `literal`. With any `names`, it is a seed that was drawn at random. */
    NH_TERM_TYPED,    /* DATE '2024-01-31': `type`, and the text as `name`. */
    NH_TERM_COLUMN,   /* `names`: qualifier, column and struct fields. With `origin`, that frame's column: df.col. */
    NH_TERM_POSITION, /* The input's column at `position`, from 0, whatever its name. */
    NH_TERM_CALL,     /* `name` and `args`: a function or operator of the catalog, or a generator such as explode. */
    NH_TERM_USER,     /* `user` and `args`. */
    NH_TERM_CAST,     /* One argument, `type` and `lenient`. */
    NH_TERM_EXTRACT,  /* value[key] or value.key, as two arguments: a field, an element or a map's value. */
    NH_TERM_ALIAS,    /* One argument and `names`: one, or one for each column of a generator or spread. */
    NH_TERM_STAR,   /* Every column; with `names`, those of a qualifier or a struct; with `origin`, those of that frame.
                       `args`: EXCEPT these. */
    NH_TERM_SPREAD, /* In a select list: a column for each field of one struct argument, which is computed once. */
    NH_TERM_ORDER,  /* As a sort key: one argument, `descending` and `nulls_first`. Others ascend, nulls first. */
    NH_TERM_ORDINAL,  /* As a sort or group key: the selected column at `position`, from 1. */
    NH_TERM_ALL,      /* As the only key: GROUP BY ALL or ORDER BY ALL. */
    NH_TERM_FILTERED, /* aggregate FILTER (WHERE condition), as two arguments. */
    NH_TERM_WINDOW,   /* Made by nh_term_window. */
    NH_TERM_LAMBDA,   /* As an argument: `names`, its parameters, and one argument, its body, where they are columns. */
    NH_TERM_SCALAR_QUERY, /* `query`, which like the next two may use the columns of the queries around it. */
    NH_TERM_EXISTS,       /* `query`. */
    NH_TERM_IN_QUERY,     /* `query`, and an argument for each of its columns. */
    NH_TERM_ROLLUP,       /* As a group key, like the next two: each argument is a key or a tuple. */
    NH_TERM_CUBE,
    NH_TERM_GROUPING_SETS,
    NH_TERM_TUPLE, /* Any number of keys. */
} nh_term_kind;

/* One end of a window frame. */
typedef struct {
    nh_bound_kind kind;
    const nh_term *offset; /* A constant. */
    bool preceding;
} nh_window_edge;

typedef struct {
    nh_terms partition, order;
    bool has_frame, by_range;
    nh_window_edge start, end;
} nh_window_spec;

typedef struct {
    nh_user_function function;
    const nh_type *const *parameters; /* One for each argument, which is cast to it. NULL takes any. */
    /* Of a Python UDF: lambdas that may stand for it, by their number of parameters, and why there is no other. */
    nh_terms bodies;
    const char *reason;
} nh_user_call;

struct nh_term {
    nh_term_kind kind;
    nh_place place;
    nh_terms args;
    const char *name;
    nh_names names;
    union {
        nh_vector literal; /* Its first row. */
        const nh_relation *origin;
        int64_t position;
        size_t declared_keys; /* So many first arguments of GROUPING SETS are no sets, and only put keys in order. */
        const nh_relation *query;
        const nh_window_spec *window;
        struct {
            bool distinct, ignore_nulls; /* Of a call. */
        };
        nh_user_call user;
        struct {
            const nh_type *type;
            bool lenient; /* TRY_CAST. */
        };
        struct {
            bool descending, nulls_first;
        };
    };
    /* Worked out by nh_term_make. */
    unsigned depth;
    size_t size;
};

NH_MUST_USE nh_status nh_term_make(nh_arena *arena, const nh_term *draft, const nh_term **out, nh_error *err);
/* Short ways to the usual drafts. A name is taken as it is: dots and backticks mean nothing. */
NH_MUST_USE nh_status nh_term_column(nh_arena *arena, const char *name, const nh_term **out, nh_error *err);
NH_MUST_USE nh_status nh_term_position(nh_arena *arena, size_t position, const nh_term **out, nh_error *err);
NH_MUST_USE nh_status nh_term_call(nh_arena *arena, const char *name, nh_terms args, const nh_term **out,
                                   nh_error *err);
NH_MUST_USE nh_status nh_term_alias(nh_arena *arena, const nh_term *value, const char *name, const nh_term **out,
                                    nh_error *err);

/* Copies the spec. The term's arguments are the function, then the spec's partition and order. */
NH_MUST_USE nh_status nh_term_window(nh_arena *arena, const nh_term *function, const nh_window_spec *spec,
                                     const nh_term **out, nh_error *err);

/* The last of these NH_TERM_USERs that has the name, in any case; or NULL. */
const nh_term *nh_routine_named(nh_terms routines, const char *name);

NH_MUST_USE nh_status nh_check_term_size(uint64_t size, nh_place place, nh_error *err);

/* A call that gives a row for each element of its argument. The flags are those of nh_generate. */
typedef struct {
    const char *name;
    bool with_position, inline_fields, outer;
} nh_generator;
const nh_generator *nh_generator_find(const char *name); /* NULL for other names. */

typedef enum {
    /* Without an input: */
    NH_RELATION_READ,   /* `read`. */
    NH_RELATION_CHUNKS, /* `chunks`. */
    NH_RELATION_GIVEN,  /* `chunks.schema`. The session keeps the rows, so that they can go before the arena does. */
    NH_RELATION_VALUES, /* `terms`: constants, row after row, `width` in each. A width of 0 is one row of no columns. */
    NH_RELATION_RANGE,  /* `range`, or constant `terms` as SQL's range() takes them: a bigint column "id". */
    NH_RELATION_TABLE,  /* `names`: a table or view, or else that of `cte`. */
    NH_RELATION_STORED, /* `stored`. */
    NH_RELATION_READ_CACHE, /* `disk_cache`: whatever is there. */
    /* With one: */
    NH_RELATION_SELECT,       /* `terms`, which may hold stars, generators, spreads and aggregates of all rows. */
    NH_RELATION_WITH_COLUMNS, /* `terms`, as in a select list: each replaces the columns of its name, or is added. */
    NH_RELATION_DROP,         /* `terms`: columns or positions, if there. `keys`: the same, but never ambiguous. */
    NH_RELATION_RENAME,       /* `terms`: aliases of columns or positions. A name that is not there is ignored. */
    NH_RELATION_NAME_COLUMNS, /* `names`: one for each column, as in toDF. */
    NH_RELATION_ALIAS,        /* `names`: the qualifier of every column, perhaps after a database. */
    NH_RELATION_FILTER,       /* `terms`: one condition. */
    NH_RELATION_GROUP,        /* groupBy(`keys`).agg(`terms`): its columns are the keys, then the terms. */
    NH_RELATION_GROUP_BY,     /* SELECT `terms` GROUP BY `keys`, which may be ordinals or aliases of the terms. */
    NH_RELATION_HAVING,       /* `terms`: one condition on the GROUP_BY that is its input. */
    NH_RELATION_DISTINCT,
    NH_RELATION_SORT,  /* `terms`: the keys. Like a filter, it may use columns and aggregates that were not selected. */
    NH_RELATION_LIMIT, /* `limit`. A constant in `terms` replaces its count, and one in `keys` its offset. */
    NH_RELATION_SORT_WITHIN, /* `terms`: the keys. Orders each partition by itself. */
    NH_RELATION_REPARTITION, /* `repartition`, without its keys, which are `terms`. */
    NH_RELATION_DEDUPLICATE, /* One row for each distinct value of `terms`. */
    NH_RELATION_SAMPLE,      /* `sample`. */
    NH_RELATION_TAIL,        /* The last `limit.count` rows. */
    NH_RELATION_BROADCAST,   /* Hints that it is the small side of a join. */
    NH_RELATION_CACHE,       /* Computed by the first action that needs it, and kept for later ones. */
    NH_RELATION_DISK_CACHE,  /* `disk_cache`: the same, for later runs too. */
    NH_RELATION_PIVOT,       /* groupBy(`keys`).pivot(`pivot`).agg(`terms`). */
    NH_RELATION_UNPIVOT,     /* `keys` stay; `terms`, or else all others, become the two columns of `names`. */
    NH_RELATION_FILL_NULLS,  /* `terms`: a literal for each of the columns `keys`, or one for all of them or for all. */
    NH_RELATION_DROP_NULLS,  /* Keeps rows with `min_present` of the columns `keys`, or of all; SIZE_MAX means each. */
    NH_RELATION_REPLACE,     /* `terms`: literals, old and new in turn, in the columns `keys`, or in all. */
    NH_RELATION_SUMMARY,     /* `names`: statistics, such as "mean" or "25%", of the columns `keys`, or of all. */
    NH_RELATION_LATERAL_VIEW, /* `terms`: a generator. `names`: the qualifier of its columns, then any names. `outer`.
                               */
    NH_RELATION_TRANSFORM,    /* `transform`: the guest's function of `names`, on each partition. */
    NH_RELATION_LAST_LEVEL,   /* The rows that a recursion added last. Its input is the anchor, for its columns. */
    /* With `other` as a second input: */
    NH_RELATION_JOIN,  /* `join`, and a condition in `terms`, or the USING columns in `names`, or neither. */
    NH_RELATION_UNION, /* `set`, like the next two. */
    NH_RELATION_INTERSECT,
    NH_RELATION_EXCEPT,
    NH_RELATION_RECURSION, /* `recursion`: the rows of its input, the anchor, and then of `other` until that has none.
                            */
    NH_RELATION_KIND_COUNT
} nh_relation_kind;

/* As for nh_dataset_open. The files are listed once, when the relation is first bound. */
typedef struct {
    const nh_format *format;
    nh_names paths;
    nh_options options;
    const nh_type *schema;
} nh_read;

typedef struct {
    const nh_type *schema;  /* A struct. */
    nh_chunk *const *items; /* The arena keeps a reference to each. */
    size_t count;
} nh_chunks;

/* A warehouse's table. While it is provisional, the session may put one with wider types in its place. */
typedef struct {
    const nh_table *table;
    bool provisional;
} nh_stored;

struct nh_relation {
    nh_relation_kind kind;
    nh_place place;
    const nh_relation *input, *other;
    nh_terms terms, keys;
    nh_names names;
    union {
        nh_read read;
        nh_chunks chunks;
        nh_stored *stored; /* Borrowed. */
        size_t width, min_present;
        nh_repartition repartition;
        struct {
            double lower, upper; /* A row stays if its random number, from 0 to 1, is in [lower, upper). */
            bool with_replacement;
            bool seed_is_drawn; /* At random, so it tells nothing about the job. */
            int64_t seed;
        } sample;
        struct {
            const char *path;      /* Absolute. Borrowed. */
            const nh_type *schema; /* Only without an input. */
            bool refresh;
        } disk_cache;
        struct {
            const nh_term *column;
            nh_terms values;    /* Literals, which may have aliases. With none, they are looked up in the input. */
            bool implicit_keys; /* As in SQL: the keys are the columns that it does not use. */
        } pivot;
        struct {
            bool implicit_keys, drops_nulls; /* As in SQL, where a term may also be a tuple for several columns. */
        } unpivot;
        struct {
            uint64_t guest;
            const nh_type *schema; /* A struct. */
        } transform;
        bool outer;
        bool by_column; /* Even a single filler is its column's own, as from a dict: it is cast, whatever its type. */
        struct {
            nh_join_kind kind;
            bool natural;
            bool lateral; /* The right side may use the left's columns. */
        } join;
        struct {
            const nh_relation *definition;
            unsigned levels_up; /* How many subqueries lie between the definition and this use. */
        } cte;
        struct {
            const nh_relation *last_level;
            uint32_t most_levels;
        } recursion;
        struct {
            bool all, by_name, allow_missing;
        } set;
        struct {
            int64_t start, end, step;
        } range;
        nh_limit limit; /* The count may be NH_NO_LIMIT. */
    };
    unsigned depth;      /* Worked out by nh_relation_make; at most NH_MAX_PLAN_DEPTH. */
    unsigned term_depth; /* Of the deepest term here or beneath, which counts towards a term that holds this. */
};

/* By any of the names that PySpark's `how` takes. A cross join is an inner one. */
NH_MUST_USE nh_status nh_join_kind_named(const char *how, nh_join_kind *out, nh_error *err);

NH_MUST_USE nh_status nh_relation_make(nh_arena *arena, const nh_relation *draft, const nh_relation **out,
                                       nh_error *err);
