/* pattern_set.c: spells out categories and other cases. */
#include "functions/python/pattern_set.h"
#include "functions/python/pattern.h"
#include "functions/python/unicode.h"

enum { LAST_SPACE = 0x3000, LAST_CHARACTER = 0x10ffff, KEY_LIMIT = 0x2200 };

static void add_exactly(nh_re_set *set, int32_t first, int32_t last) {
    for (; first <= last && first < 0x80; first++)
        set->ascii[first] = true;
    if (first <= last)
        nh_bytes_printf(&set->wide, first < last ? "\\x{%x}-\\x{%x}" : "\\x{%x}", (unsigned)first, (unsigned)last);
}

/* Characters with the same key match each other. */
static int32_t case_key(int32_t character) { return utf8proc_toupper(utf8proc_tolower(character)); }

static bool lies_in(const int32_t (*zones)[2], size_t count, int32_t first, int32_t last) {
    for (size_t i = 0; i < count; i++)
        if (first >= zones[i][0] && last <= zones[i][1])
            return true;
    return false;
}

static bool add_other_cases(nh_re_set *set, int32_t first, int32_t last) {
    static const int32_t caseless[][2] = {
        {0x590, 0x109f}, {0x2000, 0x2125}, {0x2e00, 0xa63f}, {0xac00, 0xd7ff}, {0x1f300, 0x1faff}};
    /* Common Latin, Greek and Cyrillic, and where their other cases are. */
    static const int32_t cased[][2] = {{0, 0x17f}, {0x386, 0x38f}, {0x391, 0x3af}, {0x3b1, 0x52f}};
    static const int32_t partners[][2] = {{0, 0x17f},       {0x345, 0x52f},   {0x1c80, 0x1c87},
                                          {0x1e9e, 0x1e9e}, {0x1fbe, 0x1fbe}, {0x2126, 0x212b}};
    if (!lies_in(cased, NH_COUNT_OF(cased), first, last))
        return lies_in(caseless, NH_COUNT_OF(caseless), first, last);
    uint64_t keys[KEY_LIMIT / 64] = {0};
    for (int32_t character = first; character <= last; character++)
        nh_bit_set(keys, case_key(character));
    for (size_t i = 0; i < NH_COUNT_OF(partners); i++)
        for (int32_t character = partners[i][0]; character <= partners[i][1]; character++)
            if ((character < first || character > last) && nh_bit(keys, case_key(character)))
                add_exactly(set, character, character);
    return true;
}

bool nh_re_set_add_range(nh_re_set *set, int32_t first, int32_t last) {
    add_exactly(set, first, last);
    if (!(set->flags & NH_RE_ANY_CASE))
        return true;
    if (!(set->flags & NH_RE_ASCII))
        return add_other_cases(set, first, last);
    for (int32_t character = first; character <= last && character <= 'z'; character++)
        if ((character | 0x20) >= 'a' && (character | 0x20) <= 'z')
            set->ascii[character ^ 0x20] = true;
    return true;
}

static bool is_in_category(char category, int32_t ascii, unsigned flags) {
    if (category == 's')
        return flags & NH_RE_ASCII ? nh_py_is_byte_space((char)ascii) : nh_py_is_space(ascii);
    return nh_py_is_digit(ascii) || (category == 'w' && (ascii == '_' || nh_py_is_lower(ascii | 0x20)));
}

static void add_wide_spaces(nh_re_set *set, bool wanted) {
    for (int32_t first = 0x80, end; first <= LAST_SPACE; first = end) {
        for (end = first; end <= LAST_SPACE && nh_py_is_space(end) == nh_py_is_space(first);)
            end++;
        if (nh_py_is_space(first) == wanted)
            add_exactly(set, first, end - 1);
    }
    if (!wanted)
        add_exactly(set, LAST_SPACE + 1, LAST_CHARACTER);
}

void nh_re_set_add_category(nh_re_set *set, char letter) {
    bool wanted = letter >= 'a';
    char category = (char)(letter | 0x20);
    for (int32_t ascii = 0; ascii < 0x80; ascii++)
        set->ascii[ascii] |= is_in_category(category, ascii, set->flags) == wanted;
    if (set->flags & NH_RE_ASCII)
        add_exactly(set, 0x80, wanted ? 0 : LAST_CHARACTER);
    else if (category == 's')
        add_wide_spaces(set, wanted);
    else
        nh_bytes_printf(&set->wide, "\\%c{%s}", wanted ? 'p' : 'P', category == 'd' ? "Nd" : "Xan");
    set->has_non_words |= letter == 'W' && !(set->flags & NH_RE_ASCII);
}

void nh_re_set_write(nh_re_set *set, bool for_ascii, nh_bytes *out) {
    bool corrects = !for_ascii && set->has_non_words && !set->ascii['_'];
    nh_bytes_put(out, !corrects ? "" : set->negated ? "(?:_|" : "(?:(?!_)");
    nh_bytes_put(out, set->negated ? "[^" : "[");
    size_t opened = out->size;
    for (unsigned first = 0, last; first < 0x80; first = last + 1) {
        for (last = first; last < 0x7f && set->ascii[last + 1] == set->ascii[first];)
            last++;
        if (set->ascii[first])
            nh_bytes_printf(out, first < last ? "\\x%02x-\\x%02x" : "\\x%02x", first, last);
    }
    if (!for_ascii && set->wide.size > 0)
        nh_bytes_append(out, set->wide.data, set->wide.size);
    nh_bytes_put(out, out->size == opened ? "\\xff]" : "]"); /* A class cannot be empty, and no ASCII has that byte. */
    nh_bytes_put(out, corrects ? ")" : "");
    out->failed |= set->wide.failed;
    nh_bytes_free(&set->wide);
}
