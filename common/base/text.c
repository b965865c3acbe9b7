#include "base/text.h"
#include "base/hash.h"
#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { LONGEST_COMPARED = 64 };

static bool same_letter(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = nh_min(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = nh_min(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = nh_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void nh_nearest_offer(nh_nearest *nearest, const char *candidate) {
    size_t wanted_length = strnlen(nearest->wanted, LONGEST_COMPARED), length = strnlen(candidate, LONGEST_COMPARED);
    size_t distance = edit_distance(nearest->wanted, wanted_length, candidate, length);
    /* Part of a name counts as a slip of two letters. */
    if (wanted_length > 2 && strcasestr(candidate, nearest->wanted))
        distance = nh_min(distance, 2);
    bool is_near = distance <= nh_max(wanted_length, length) / 2;
    if (is_near && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

/* A byte that is not UTF-8 stands for itself, as a negative number. */
static int32_t next_lower_case(const char **text) {
    unsigned char first = (unsigned char)**text;
    int32_t character;
    utf8proc_ssize_t length = first < 0x80 ? 0 : utf8proc_iterate((const uint8_t *)*text, -1, &character);
    *text += length > 0 ? length : 1;
    if (length > 0)
        return utf8proc_tolower(character);
    return first >= 0x80 ? -first : first + (first >= 'A' && first <= 'Z' ? 'a' - 'A' : 0);
}

bool nh_names_equal(const char *a, const char *b) {
    while (*a && *b) {
        if (next_lower_case(&a) != next_lower_case(&b))
            return false;
    }
    return !*a && !*b;
}

uint64_t nh_name_hash(const char *name) {
    uint64_t hash = 0;
    while (*name)
        hash = nh_hash_pair(hash, (uint32_t)next_lower_case(&name));
    return hash;
}

nh_status nh_parse_size(const char *what, const char *text, size_t *bytes, nh_error *err) {
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    bool is_number = rest > text && (size_t)(rest - text) == strspn(text, "0123456789.");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size *= (double)(1ULL << 10 * (unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (!is_number || (*rest && strcasecmp(rest, "B") != 0) || size < 1 || size > 1e18)
        return nh_fail(err, "INVALID_OPTION", "%s must be a size such as 512M or 4G, not \"%s\"", what, text);
    *bytes = (size_t)size;
    return NH_OK;
}

nh_status nh_parse_count(const char *what, const char *text, size_t most, size_t *count, nh_error *err) {
    char *rest;
    unsigned long long value = strtoull(text, &rest, 10);
    if (!isdigit((unsigned char)*text) || *rest || value > most)
        return nh_fail(err, "INVALID_OPTION", "%s must be a whole number up to %zu, not \"%s\"", what, most, text);
    *count = value;
    return NH_OK;
}
