/* str_case.c: the methods of str that change case, and those that test characters. */
#include "functions/letter_case.h"
#include "functions/python/str.h"

static NH_ALWAYS_INLINE bool is_title(int32_t character) {
    return character >= 0x80 && utf8proc_category(character) == UTF8PROC_CATEGORY_LT;
}

static bool has_case(int32_t character) {
    return nh_py_is_lower(character) || nh_py_is_upper(character) || is_title(character);
}

/* Changing case. */

typedef enum { TO_LOWER, TO_UPPER, TO_FOLDED, TO_TITLE, TO_CAPITALIZED, TO_SWAPPED } change;

/* Cherokee alone folds to its capitals. */
static size_t map_to_folded(int32_t character, int32_t *mapped) {
    int boundary = 0;
    mapped[0] = character;
    if (character >= 0x13a0 && character <= 0x13f5)
        return 1;
    return utf8proc_decompose_char(character, mapped, NH_MOST_MAPPED, UTF8PROC_CASEFOLD, &boundary);
}

static NH_ALWAYS_INLINE size_t map_character(change wanted, nh_slice text, size_t offset, int32_t *mapped) {
    int32_t character = nh_code_point(text, offset);
    if (wanted == TO_FOLDED)
        return map_to_folded(character, mapped);
    if (wanted == TO_UPPER || (wanted == TO_SWAPPED && nh_py_is_lower(character)))
        return nh_map_to_upper(character, mapped);
    if (wanted == TO_SWAPPED && !nh_py_is_upper(character)) {
        mapped[0] = character;
        return 1;
    }
    if (((wanted == TO_TITLE || wanted == TO_CAPITALIZED) && offset == 0) ||
        (wanted == TO_TITLE && !has_case(nh_code_point(text, nh_previous_character(text, offset)))))
        return nh_map_to_title(character, mapped);
    return nh_map_to_lower(text, offset, has_case, mapped);
}

static NH_ALWAYS_INLINE nh_status change_case(change wanted, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    bool is_ascii = nh_text_is_ascii(text);
    if (is_ascii && wanted <= TO_FOLDED)
        return nh_change_case(call->scratch, nh_arg_string(call, 0, row), wanted == TO_UPPER,
                              (nh_string *)out->values + row, err);
    if (!is_ascii)
        NH_TRY(nh_py_require_settled(call, text, err));
    nh_draft draft;
    nh_draft_start(&draft, call);
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset)) {
        int32_t mapped[NH_MOST_MAPPED];
        for (size_t i = 0, count = map_character(wanted, text, offset, mapped); i < count; i++)
            nh_draft_add_code_point(&draft, mapped[i]);
    }
    return nh_put_draft(&draft, out, row, err);
}

NH_PY_ROW_KERNEL(lower_kernel, change_case, TO_LOWER)
NH_PY_ROW_KERNEL(upper_kernel, change_case, TO_UPPER)
NH_PY_ROW_KERNEL(casefold_kernel, change_case, TO_FOLDED)
NH_PY_ROW_KERNEL(title_kernel, change_case, TO_TITLE)
NH_PY_ROW_KERNEL(capitalize_kernel, change_case, TO_CAPITALIZED)
NH_PY_ROW_KERNEL(swapcase_kernel, change_case, TO_SWAPPED)

/* Testing. */

static NH_ALWAYS_INLINE bool is_of(int32_t character, utf8proc_category_t first, utf8proc_category_t last) {
    utf8proc_category_t category = utf8proc_category(character);
    return category >= first && category <= last;
}
static inline bool is_alpha(int32_t character) {
    return character < 0x80 ? (unsigned)(character | 0x20) - 'a' < 26
                            : is_of(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}
static inline bool is_decimal(int32_t character) {
    return character < 0x80 ? (unsigned)character - '0' < 10 : utf8proc_category(character) == UTF8PROC_CATEGORY_ND;
}
static inline bool is_number(int32_t character) {
    return character < 0x80 ? is_decimal(character) : is_of(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}
static inline bool is_alnum(int32_t character) { return is_alpha(character) || is_number(character); }

/* Which ideographs are numerals differs between versions. */
static inline bool is_surely_numeric_or_not(int32_t character) {
    bool is_ideograph = (character >= 0x3400 && character <= 0x9fff) || (character >= 0xf900 && character <= 0xfaff) ||
                        (character >= 0x20000 && character <= 0x3ffff);
    return !is_ideograph && nh_py_is_settled(character);
}
static inline bool is_always_sure(NH_UNUSED int32_t character) { return true; }

typedef bool (*character_test)(int32_t character);

/* One character that surely fails settles the answer, whatever the others are. */
static NH_ALWAYS_INLINE nh_status test_all(character_test passes, character_test is_sure, bool if_empty, nh_call *call,
                                           size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    bool doubted = false;
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset)) {
        int32_t character = nh_code_point(text, offset);
        if (character >= 0x80 && !is_sure(character))
            doubted = true;
        else if (!passes(character))
            return NH_PUT(bool, out, row, false);
    }
    if (doubted)
        return nh_py_leave(call, err);
    return NH_PUT(bool, out, row, text.size > 0 || if_empty);
}

NH_PY_ROW_KERNEL(isalpha_kernel, test_all, is_alpha, nh_py_is_settled, false)
NH_PY_ROW_KERNEL(isalnum_kernel, test_all, is_alnum, nh_py_is_settled, false)
NH_PY_ROW_KERNEL(isdecimal_kernel, test_all, is_decimal, nh_py_is_settled, false)
NH_PY_ROW_KERNEL(isdigit_kernel, test_all, nh_py_is_digit, nh_py_is_settled, false)
NH_PY_ROW_KERNEL(isnumeric_kernel, test_all, is_number, is_surely_numeric_or_not, false)
NH_PY_ROW_KERNEL(isspace_kernel, test_all, nh_py_is_space, is_always_sure, false)
NH_PY_ROW_KERNEL(isprintable_kernel, test_all, nh_py_is_printable, nh_py_is_known, true)

/* Whether there are characters with case, and all are as the change would leave them. */
static NH_ALWAYS_INLINE nh_status test_case(change wanted, nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    if (!nh_text_is_ascii(text))
        NH_TRY(nh_py_require_settled(call, text, err));
    bool any = false, within_word = false;
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset)) {
        int32_t character = nh_code_point(text, offset);
        bool lower = nh_py_is_lower(character), upper = nh_py_is_upper(character);
        bool cased = lower || upper || is_title(character);
        if (cased && !(wanted == TO_LOWER ? lower : wanted == TO_UPPER ? upper : lower == within_word))
            return NH_PUT(bool, out, row, false);
        within_word = cased;
        any |= cased;
    }
    return NH_PUT(bool, out, row, any);
}
static inline nh_status isascii_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    return NH_PUT(bool, out, row, nh_text_is_ascii(nh_arg_text(call, 0, row)));
}
NH_PY_ROW_KERNEL(islower_kernel, test_case, TO_LOWER)
NH_PY_ROW_KERNEL(isupper_kernel, test_case, TO_UPPER)
NH_PY_ROW_KERNEL(istitle_kernel, test_case, TO_TITLE)
NH_ROW_KERNEL(isascii_kernel, isascii_row)

#define CHANGES(method)                                                                                                \
    { "py_" #method, .signature = "self string -> string", .flags = NH_PY_PARTIAL, .kernel = method##_kernel }
#define TESTS(method)                                                                                                  \
    { "py_" #method, .signature = "self string -> boolean", .flags = NH_PY_PARTIAL, .kernel = method##_kernel }

static const nh_function functions[] = {
    CHANGES(lower),     CHANGES(upper), CHANGES(casefold), CHANGES(title), CHANGES(capitalize), CHANGES(swapcase),
    TESTS(isalpha),     TESTS(isalnum), TESTS(isdecimal),  TESTS(isdigit), TESTS(isnumeric),    TESTS(isspace),
    TESTS(isprintable), TESTS(islower), TESTS(isupper),    TESTS(istitle), TESTS(isascii),
};
NH_FAMILY(nh_py_case_functions, "Python's letters", functions);
