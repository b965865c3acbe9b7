/* lower.h: types the calls named py.*, which stand for Python's operations, and spells them with the catalog.
 *
 * What comes out is exact or raises: on any row it gives CPython's value, of CPython's type, or fails with any
 * condition, and the caller then runs the function in CPython. A call that cannot be spelt so fails when it is bound,
 * with PYTHON_NOT_COMPILED and a reason.
 *
 * None is null, of any type; bool is boolean, int bigint, float double, str string, bytes binary and list array.
 * Narrower numbers are widened as they enter a call. A tuple is a struct with the fields "0", "1" and so on or, if its
 * length varies, with the one field "*", an array. A struct whose first field is "*" and a word is opaque, like a
 * set or a match: it may pass between calls, but is never the value of the outermost. Any other struct is a Row.
 *
 * Operators   add sub mul truediv floordiv mod pow neg pos invert bitand bitor bitxor lshift rshift
 *             eq ne lt le gt ge is_none in(x, container) truth not
 * Control     if(condition, a, b), which takes the condition's truth; then(a, b), which evaluates a and gives b;
 * raise() Containers  tuple(...) list(...) set(...) dict(key, value, ...), the last two only to look things up
 *             getitem(x, i) slice(x, start, stop, step) unpack(x, n) attribute(x, 'name')
 *             each(iterable, lambda) where(iterable, lambda), which give lists
 *             long_set(literal list) long_dict(literal list, literal list), for many constants of one class
 *             record('key', value, ...) named_tuple('name', value, ...) set_of(iterable) members(set)
 * Builtins    len int float str bool abs min max round sum divmod sorted(x, reverse?) any all list_of tuple_of
 *             range zip enumerate reversed flatten, which give lists; iadd imul, which refuse a list
 *             math.NAME, method.NAME(receiver, ...) and re.NAME(pattern, flags, ...)
 * Checks      present(x), which raises on None; only_int only_str only_bytes only_list only_tuple, which refuse others
 *             isinstance(x, 'names of classes'); fails.NAME(...), whether NAME is sure to raise, for `try`
 * Text        format(x, 'conversion', 'spec') concat(...) translate(x, 'characters', 'replacements')
 * Steps       value(x)          x, widened
 *             carry(x)          the same, but it may be or hold a match, a record or a mixed number, for a column that
 * only later calls read items(x)          any iterable as a list part(x, i)        field i of a tuple or Row that is
 * not None, for a select list that takes every field key(x)            x, to group or join by; raises where the
 * engine's equality or order is not Python's sort_key(x)       the same to sort by, so lists will do reduce(x, lambda)
 * an aggregate, for an associative lambda of two; null, or nulls, for no rows to_spark(x, like) a UDF's result; `like`
 * is a null of the declared type
 *
 * The optimiser skips work that nothing needs, where Python would have raised. A filter on the catalog's
 * py_keep(true, column, ...) has those columns computed on exactly the rows that reach it. */
#pragma once
#include "query/bind/resolver.h"

/* What a value is to Python, as bits. */
typedef enum {
    NH_PY_NONE = 1 << 0, /* Of the type of a bare NULL. A value of any other class may be None too. */
    NH_PY_BOOL = 1 << 1,
    NH_PY_INT = 1 << 2,
    NH_PY_FLOAT = 1 << 3,
    NH_PY_STR = 1 << 4,
    NH_PY_BYTES = 1 << 5,
    NH_PY_LIST = 1 << 6,
    NH_PY_TUPLE = 1 << 7,
    NH_PY_VARTUPLE = 1 << 8,
    NH_PY_ROW = 1 << 9,
    NH_PY_DECIMAL = 1 << 10,
    NH_PY_DATE = 1 << 11,
    NH_PY_DATETIME = 1 << 12,
    NH_PY_MAP = 1 << 13,
    NH_PY_SET = 1 << 14, /* Opaque, like the next four. */
    NH_PY_DICT = 1 << 15,
    NH_PY_MATCH = 1 << 16,  /* Its first field is "*match". */
    NH_PY_RECORD = 1 << 17, /* A dict with constant keys, or a named tuple. */
    NH_PY_MIXED = 1 << 18,  /* An int on some rows and a float on others. */
    NH_PY_OTHER = 1 << 19,
} nh_py_class;

nh_py_class nh_py_classify(const nh_type *type);
static inline bool nh_py_is(const nh_expr *value, unsigned classes) { return nh_py_classify(value->type) & classes; }
const char *nh_py_type_name(const nh_type *type);             /* Python's. */
bool nh_py_type_holds(const nh_type *type, unsigned classes); /* Whether it or any part is of one of them. */

/* A condition that is known to be true, or to be false, in the branch at hand. */
typedef struct nh_py_premise {
    const nh_expr *condition;
    bool holds;
    const struct nh_py_premise *outer;
    uint64_t hash; /* Of it and those around it. */
} nh_py_premise;

/* The lowering of one outermost call. Every function that gives an expression gives NULL once b->err is filled, and
 * also if it is given a NULL, so calls nest with no checks between them. */
typedef struct nh_py {
    nh_resolver *r;
    nh_binder *b;
    const nh_py_premise *premise; /* Or NULL. */
    bool ignores_plan;            /* Nothing is known of the columns. */
    nh_column_id first_stand_in;  /* Columns from this one on are a reducer's, and hold no None. Or zero. */
    nh_map nones;                 /* What facts.c has worked out. */
    uint8_t parameter_nones[NH_MAX_PARAMETER_NUMBER + 1];        /* The same for the parameters in scope. */
    const nh_expr *parameter_lists[NH_MAX_PARAMETER_NUMBER + 1]; /* What each runs over, or NULL. */
} nh_py;

typedef struct nh_py_rule nh_py_rule;

typedef struct {
    const nh_py_rule *rule;
    const char *name;           /* The one of its names that was called. */
    const nh_expr *const *args; /* As the rule takes them. */
    size_t count;
} nh_py_call;

/* The first rule that fits a call lowers it. It may ignore an argument: one that can raise is evaluated anyway. */
struct nh_py_rule {
    const char *names; /* Without "py.", separated by spaces. */
    /* A word for each argument, then "?" if it is optional or "*" for any number. A word is classes with "|" between:
     *     none bool int float str bytes list tuple vartuple row decimal date datetime map set dict match record
     *     index     a bool or an int, as an int
     *     real      a bool, an int or a float, as a float
     *     iterable  whatever nh_py_items takes, as a list
     *     some      anything
     *     any       anything, or None
     * Unless the word has "none" or "any", the argument raises if it is None. */
    const char *takes;
    const char *function; /* With no `lower`, the catalog's function to call on the arguments. Else for its use. */
    const nh_expr *(*lower)(nh_py *py, const nh_py_call *call);
};

/* The rules of one source file. rules.c lists them. */
typedef struct {
    const nh_py_rule *rules;
    size_t count;
} nh_py_rules;
#define NH_PY_RULES(name, rules) const nh_py_rules name = {rules, NH_COUNT_OF(rules)}

static inline nh_exprs nh_py_arguments(const nh_py_call *call) {
    return (nh_exprs){(const nh_expr **)call->args, call->count};
}

/* rules.c */

const nh_expr *nh_py_first_argument(nh_py *py, const nh_py_call *call); /* A rule's `lower`. */
/* Lowers the call py.NAME of values. */
const nh_expr *nh_py_apply(nh_py *py, const char *name, nh_exprs args);
#define NH_PY(py, name, ...) nh_py_apply(py, name, NH_EXPRS(__VA_ARGS__))
/* Fails with PYTHON_NOT_COMPILED. The reason is for users, in Python's words. */
NH_PRINTF(2, 3) const nh_expr *nh_py_refuse(nh_py *py, const char *format, ...);
/* The same, with a reason that names the call and the types of its arguments. */
const nh_expr *nh_py_refuse_call(nh_py *py, const char *name, nh_exprs args);

/* values.c */

/* A call of the catalog's function. */
const nh_expr *nh_py_function(nh_py *py, const char *name, nh_exprs args);
#define NH_FN(py, name, ...) nh_py_function(py, name, NH_EXPRS(__VA_ARGS__))
const nh_expr *nh_py_cast(nh_py *py, const nh_expr *value, const nh_type *type);
const nh_expr *nh_py_as(nh_py *py, const nh_expr *value, nh_kind kind);
const nh_expr *nh_py_null(nh_py *py, const nh_type *type);
const nh_expr *nh_py_bool(nh_py *py, bool value);
const nh_expr *nh_py_int(nh_py *py, int64_t value);
const nh_expr *nh_py_float(nh_py *py, double value);
const nh_expr *nh_py_str(nh_py *py, nh_slice text);
/* Whether it is a literal of that class, and not None. Calls on literals are literals, unless they are nested. */
bool nh_py_constant_int(const nh_expr *value, int64_t *out); /* Or a bool. */
bool nh_py_constant_float(const nh_expr *value, double *out);
bool nh_py_constant_text(const nh_expr *value, nh_slice *out); /* A str or bytes. */
/* The value of a constant, as a literal. Refuses if it fails. */
const nh_expr *nh_py_evaluate(nh_py *py, const nh_expr *constant);
const nh_expr *nh_py_widen(nh_py *py, const nh_expr *value);
/* Gives the values one type, in place, or refuses if Python would tell theirs apart. `what` is like "the branches". */
NH_MUST_USE bool nh_py_unify(nh_py *py, nh_exprs values, const char *what);
/* The type that holds the values of both, or NULL. */
NH_MUST_USE nh_status nh_py_common_type(nh_py *py, const nh_type *a, const nh_type *b, const nh_type **out);
/* Room for so many expressions, or NULL items. */
nh_exprs nh_py_room(nh_py *py, size_t count);
/* Whether neither the items nor any of them is NULL. */
static inline bool nh_py_all_made(nh_exprs values) {
    if (!values.items)
        return false;
    for (size_t i = 0; i < values.count; i++)
        if (!values.items[i])
            return false;
    return true;
}

const nh_expr *nh_py_tuple(nh_py *py, nh_exprs items);
/* Of a struct. It is taken straight from a constructor, whose other fields are then not evaluated. */
const nh_expr *nh_py_field(nh_py *py, const nh_expr *value, size_t position);
nh_exprs nh_py_fields(nh_py *py, const nh_expr *value);                            /* All of them, or NULL items. */
const nh_expr *nh_py_with_fields(nh_py *py, const nh_type *like, nh_exprs fields); /* Named as that struct's. */
/* A struct of one field: "*" makes a tuple of a list. */
const nh_expr *nh_py_wrap(nh_py *py, const char *field, const nh_expr *value);

/* facts.c */

enum { NH_PY_IS_NONE = 1, NH_PY_HOLDS_NONE = 2 };
/* Whether it may be None, and whether a field or element may, at any depth. See NH_MAKES_NO_NULLS. */
unsigned nh_py_nones(nh_py *py, const nh_expr *value);
bool nh_py_is_null_with(const nh_expr *whole, const nh_expr *part); /* Whether it is null wherever that is. */
/* Makes it the innermost, until the caller sets py->premise to its `outer`. */
void nh_py_suppose(nh_py *py, nh_py_premise *premise, const nh_expr *condition, bool holds);
/* The literal that it always equals, looking through the steps before; or NULL. */
const nh_expr *nh_py_known_value(nh_py *py, const nh_expr *value);
/* Whether it may fail where Python raises too, and not only on an int past 64 bits. */
bool nh_py_may_raise(const nh_expr *value);
bool nh_py_call_may_raise(const nh_expr *call); /* Apart from its arguments. */

/* guards.c: each gives the value itself where it cannot raise. */

const nh_expr *nh_py_present(nh_py *py, const nh_expr *value); /* Raises on None. */
/* Raises if it is or holds, at any depth, one of the oddities of functions/python/guards.h. */
const nh_expr *nh_py_without(nh_py *py, const nh_expr *value, unsigned oddities);
/* Raises where the condition is true. */
const nh_expr *nh_py_unless(nh_py *py, const nh_expr *condition, const nh_expr *value);
/* Also evaluates what may raise in `effect`. */
const nh_expr *nh_py_after(nh_py *py, const nh_expr *effect, const nh_expr *value);

/* forms.c */

/* The value of any term, widened. */
const nh_expr *nh_py_resolve(nh_py *py, const nh_term *term);
/* `a` where the boolean is true, else `b`. */
const nh_expr *nh_py_branch(nh_py *py, const nh_expr *condition, const nh_expr *a, const nh_expr *b);
/* The body of a lambda term, with its parameters standing for these values. `use` is NULL, or a call such as "truth" to
 * apply to it. */
const nh_expr *nh_py_resolve_body(nh_py *py, const nh_term *lambda, nh_exprs values, const char *use);
/* A parameter for the elements of a list. Its number is `skip` past those in scope. */
const nh_expr *nh_py_element(nh_py *py, const nh_expr *list, unsigned skip);
/* The call of a function such as transform on a list and the lambda of this parameter and body. */
const nh_expr *nh_py_over(nh_py *py, const char *function, const nh_expr *list, const nh_expr *parameter,
                          const nh_expr *body);

/* Any iterable as a list. A str or bytes gets there by a rule for "items". */
static inline const nh_expr *nh_py_items(nh_py *py, const nh_expr *value) { return NH_PY(py, "items", value); }

/* numbers.c */

bool nh_py_fits_float(const nh_expr *value); /* Whether an int is known to become a float exactly. */
/* A Decimal or an int as a Decimal of at most so many digits. Raises if it has more. */
const nh_expr *nh_py_narrow_decimal(nh_py *py, const nh_expr *value, int digits);

/* mixed.c */

/* Where one of the two, or of their fields, is an int and the other a float or mixed, makes both mixed. */
void nh_py_mix(nh_py *py, const nh_expr **a, const nh_expr **b);
/* The position of the first mixed argument that the call must know the class of, or NH_NOT_FOUND. */
size_t nh_py_find_mixed(const char *name, nh_exprs args);
/* Lowers the call once for each class that this argument may have. */
const nh_expr *nh_py_apply_to_mixed(nh_py *py, const char *name, nh_exprs args, size_t position);

/* comparisons.c */

const nh_expr *nh_py_or_false(nh_py *py, const nh_expr *test); /* In place of null. */
/* As nh_py_without, and refuses the types that the engine does not compare as Python does. */
const nh_expr *nh_py_comparable(nh_py *py, const nh_expr *value, unsigned oddities);

/* text.c */

/* The value, or if it is a len() that is only compared with the bound to tell whether a str is empty, its bytes, which
 * need no counting. `is_at_least` is whether the comparison is value >= bound or its opposite. */
const nh_expr *nh_py_length_against(nh_py *py, const nh_expr *value, const nh_expr *bound, bool is_at_least);

/* times.c */

/* Python sees a timestamp in the process's zone, so this refuses one unless that and the session's are UTC. */
const nh_expr *nh_py_on_wall_clock(nh_py *py, const nh_expr *value);

/* sequences.c */

const nh_expr *nh_py_list(nh_py *py, nh_exprs items, const char *what); /* `what` is as for nh_py_unify. */

/* sliding.c */

/* How many elements a list is sure to have, if it is such a slice; else zero. */
size_t nh_py_window_width(nh_py *py, const nh_expr *slice);

/* lookups.c */

NH_MUST_USE bool nh_py_check_hashable(nh_py *py, const nh_type *type);

/* steps.c */

/* A UDF's result, by PySpark's rules. */
const nh_expr *nh_py_to_spark(nh_py *py, const nh_expr *value, const nh_type *type);

/* reducers.c */

const nh_expr *nh_py_reduce(nh_py *py, const nh_term *value, const nh_term *lambda);
