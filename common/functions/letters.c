/* letters.c: functions that look at or change one character at a time. */
#include "functions/draft.h"
#include <stdlib.h>

static NH_ALWAYS_INLINE nh_slice character_from(nh_slice text, size_t offset) {
    return (nh_slice){text.data + offset, nh_next_character(text, offset) - offset};
}

/* Codes. */

static inline nh_status ascii_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    return nh_put_int32(out, row, text.size > 0 ? nh_code_point(text, 0) : 0);
}
NH_ROW_KERNEL(ascii_kernel, ascii_row)

static NH_ALWAYS_INLINE nh_string latin_character(uint8_t code) {
    uint64_t bytes = code < 0x80 ? code : 0x80c0 | code >> 6 | (code & 0x3f) << 8;
    return (nh_string){.words = {(1 + (code >> 7)) | bytes << 32}};
}
NH_UNARY_KERNEL(char_kernel, int64_t, nh_string, a < 0 ? (nh_string){.words = {0}} : latin_character((uint8_t)a))

/* Translating. */

typedef struct {
    nh_slice from, to;
} exchange;

/* `to` has no data for a character that stays, and no size for one that is dropped. */
typedef struct {
    const nh_string *matching, *replacements; /* What it was made from. */
    nh_slice ascii[128];
    exchange *others; /* In order. */
    size_t other_count;
} translation;

static int compare_sources(const void *a, const void *b) {
    return nh_slice_compare(((const exchange *)a)->from, ((const exchange *)b)->from);
}
static int compare_places(const void *a, const void *b) {
    int order = compare_sources(a, b);
    return order != 0 ? order : ((const exchange *)a)->from.data < ((const exchange *)b)->from.data ? -1 : 1;
}

/* Of a character that is listed twice, the first place counts. */
static nh_status make_translation(nh_arena *arena, const nh_string *matching, const nh_string *replacements,
                                  translation *out, nh_error *err) {
    assert(matching && replacements);
    nh_slice sources = nh_string_slice(matching), targets = nh_string_slice(replacements);
    *out = (translation){.matching = matching, .replacements = replacements};
    size_t listed = 0;
    for (size_t i = 0, j = 0; i < sources.size; i = nh_next_character(sources, i)) {
        exchange pair = {character_from(sources, i), j < targets.size ? character_from(targets, j) : nh_slice_of("")};
        j += pair.to.size;
        if (pair.from.size > 1)
            NH_PUSH(arena, out->others, listed, pair, err);
        else if (!out->ascii[(uint8_t)pair.from.data[0]].data)
            out->ascii[(uint8_t)pair.from.data[0]] = pair.to;
    }
    if (listed > 1)
        qsort(out->others, listed, sizeof *out->others, compare_places);
    for (size_t i = 0; i < listed; i++)
        if (i == 0 || compare_sources(&out->others[i - 1], &out->others[i]) != 0)
            out->others[out->other_count++] = out->others[i];
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_slice translated(const translation *table, nh_slice character) {
    if (character.size == 1) {
        nh_slice to = table->ascii[(uint8_t)character.data[0]];
        return to.data ? to : character;
    }
    const exchange *pair = table->other_count == 0 ? NULL
                                                   : bsearch(&(exchange){.from = character}, table->others,
                                                             table->other_count, sizeof *pair, compare_sources);
    return pair ? pair->to : character;
}

static inline nh_status draft_translated(nh_call *call, size_t row, nh_draft *draft, nh_error *err) {
    translation *table = call->state;
    const nh_string *matching = nh_arg_string(call, 1, row), *replacements = nh_arg_string(call, 2, row);
    if (table->matching != matching || table->replacements != replacements)
        NH_TRY(make_translation(call->scratch, matching, replacements, table, err));
    nh_slice text = nh_arg_text(call, 0, row);
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset))
        nh_draft_add_character(draft, translated(table, character_from(text, offset)));
    return NH_OK;
}
NH_DRAFT_KERNEL(translate_rows, draft_translated)

/* The table points into the batch, so it lasts no longer. */
static nh_status translate_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    nh_call with_table = *call;
    with_table.state = &(translation){0};
    return translate_rows(&with_table, out, err);
}

/* Masking. */

enum { UPPER, LOWER, DIGIT, OTHER, CLASS_COUNT };

static NH_ALWAYS_INLINE size_t class_of(int32_t character) {
    switch (utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_LU: return UPPER;
    case UTF8PROC_CATEGORY_LL: return LOWER;
    case UTF8PROC_CATEGORY_ND: return DIGIT;
    default: return OTHER;
    }
}

static inline nh_status mask_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    if (nh_arg_is_null(call, 0, row))
        return nh_put_null(call, out, row, err);
    const nh_slice *masks = call->binding->data;
    nh_slice text = nh_arg_text(call, 0, row);
    nh_draft draft;
    nh_draft_start(&draft, call);
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset)) {
        nh_slice mask = masks[class_of(nh_code_point(text, offset))];
        nh_draft_add_character(&draft, mask.size > 0 ? mask : character_from(text, offset));
    }
    return nh_put_draft(&draft, out, row, err);
}
NH_ROW_KERNEL(mask_kernel, mask_row)

static nh_status bind_mask(nh_arena *arena, nh_binding *binding, nh_error *err) {
    static const nh_slice defaults[CLASS_COUNT] = {{"X", 1}, {"x", 1}, {"n", 1}};
    nh_slice *masks = nh_arena_copy(arena, defaults, sizeof defaults);
    NH_TRY(nh_check_allocated(masks, err));
    for (size_t arg = 1; arg < binding->arg_count; arg++) {
        NH_TRY(nh_require_literal(binding, arg, err));
        const nh_vector *literal = nh_constant_arg(binding, arg);
        masks[arg - 1] = literal ? nh_string_slice(literal->values) : (nh_slice){0};
        if (literal && nh_count_characters(masks[arg - 1]) != 1)
            return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE",
                                   "argument %zu must be one character", arg + 1);
    }
    binding->data = masks;
    return NH_OK;
}

/* Likeness. */

/* A vowel, or what is no letter, separates equal codes; H and W do not. */
static NH_ALWAYS_INLINE char soundex_code(char character) {
    unsigned letter = ((uint8_t)character | 0x20) - 'a';
    return (char)(letter < 26 ? ".123.12-.22455.12623.1-2.2"[letter] : ' ');
}

static inline nh_status soundex_row(nh_call *call, size_t row, nh_vector *out, NH_UNUSED nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row);
    if (text.size == 0 || soundex_code(text.data[0]) == ' ')
        return nh_put_part(out, row, text, 0, text.size);
    nh_string result = {.inline_length = 4, .bytes = {(char)(text.data[0] & ~0x20), '0', '0', '0'}};
    char last = soundex_code(text.data[0]);
    for (size_t i = 1, size = 1; i < text.size && size < result.length; i++) {
        char code = soundex_code(text.data[i]);
        if (code > '0' && code != last)
            result.bytes[size++] = code;
        if (code != '-')
            last = code;
    }
    return NH_PUT(nh_string, out, row, result);
}
NH_ROW_KERNEL(soundex_kernel, soundex_row)

/* Fills the usual table one row at a time, but only within `limit` of its diagonal: the rest is known to be above the
 * limit. `costs` has room for one more than the `count` characters of `other`. */
static size_t edit_distance(nh_slice text, const int32_t *other, size_t count, size_t limit, uint32_t *costs) {
    for (size_t j = 0; j <= count; j++)
        costs[j] = j;
    size_t i = 0;
    for (size_t offset = 0; offset < text.size; offset = nh_next_character(text, offset), i++) {
        int32_t character = nh_code_point(text, offset);
        size_t first = i > limit ? i - limit : 0, end = nh_min(count, i + limit + 1);
        size_t diagonal = costs[first], left = i + 1;
        costs[first] = left;
        for (size_t j = first; j < end; j++) {
            left = nh_min(nh_min(costs[j + 1] + 1, diagonal + (other[j] != character)), left + 1);
            diagonal = costs[j + 1];
            costs[j + 1] = left;
        }
    }
    return costs[count];
}

static inline nh_status levenshtein_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    nh_slice text = nh_arg_text(call, 0, row), other = nh_arg_text(call, 1, row);
    int64_t limit = call->binding->arg_count > 2 ? NH_ARG(int32_t, call, 2, row) : INT32_MAX;
    size_t count = nh_count_characters(other);
    if (llabs((int64_t)nh_count_characters(text) - (int64_t)count) > limit)
        return nh_put_int32(out, row, -1);
    nh_arena_mark mark = nh_arena_here(call->scratch);
    int32_t *characters;
    uint32_t *costs;
    NH_TAKE(call->scratch, characters, count, err);
    NH_TAKE(call->scratch, costs, count + 1, err);
    for (size_t i = 0, offset = 0; i < count; i++, offset = nh_next_character(other, offset))
        characters[i] = nh_code_point(other, offset);
    size_t distance = edit_distance(text, characters, count, limit, costs);
    nh_arena_rewind(call->scratch, mark);
    return nh_put_int32(out, row, distance <= (size_t)limit ? (int32_t)distance : -1);
}
NH_ROW_KERNEL(levenshtein_kernel, levenshtein_row)

static const nh_function functions[] = {
    {"ascii", NULL, "col string -> int", "The code point of the first character, or 0.", .flags = NH_KEEPS_NULLS,
     .kernel = ascii_kernel},
    {"char", "chr", "col bigint -> string", "The character whose code is the number modulo 256.",
     .flags = NH_KEEPS_NULLS, .kernel = char_kernel},
    {"translate", NULL, "srcCol string, 'matching string, 'replace string -> string",
     "Replaces each character of one list with that at the same place in another, or drops it.",
     .flags = NH_KEEPS_NULLS, .kernel = translate_kernel},
    {"mask", NULL, "col string, upperChar string?, lowerChar string?, digitChar string?, otherChar string? -> string",
     "Hides capitals, small letters and digits behind X, x and n, or other characters; null keeps a class.",
     .kernel = mask_kernel, .bind = bind_mask},
    {"soundex", NULL, "col string -> string", "The Soundex code of an English name.", .flags = NH_KEEPS_NULLS,
     .kernel = soundex_kernel},
    {"levenshtein", NULL, "left string, right string, threshold int? -> int",
     "The fewest edits that turn one string into the other; -1 if that is above the threshold.",
     .flags = NH_KEEPS_NULLS, .kernel = levenshtein_kernel},
};
NH_FAMILY(nh_letter_functions, "Characters", functions);
