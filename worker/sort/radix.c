/* radix.c: most significant digit first, between two arrays. A digit is taken from the range that a group's words
 * really span, so bytes that they share cost no pass. */
#include "worker/sort/radix.h"

enum { WORD = sizeof(uint64_t), MAX_DIGIT_BITS = 12, SMALL_GROUP = 24 };

typedef nh_radix_entry entry;

nh_status nh_radix_add(nh_radix *radix, const nh_slice *keys, size_t count, nh_error *err) {
    /* Offset zero means no tail, so nothing is put there. */
    size_t used = nh_max(radix->tail_bytes, 1), needed = used;
    for (size_t i = 0; i < count; i++)
        needed += keys[i].size > WORD ? sizeof(uint32_t) + keys[i].size - WORD : 0;
    if (needed > UINT32_MAX || radix->count + count > UINT32_MAX)
        return nh_fail(err, "SORT_KEY_TOO_LARGE", "the sort keys of one batch of rows take gigabytes");
    NH_GROW(radix->budget, radix->entries, radix->capacity, radix->count + count, err);
    NH_GROW(radix->budget, radix->tails, radix->tail_capacity, needed + WORD, err);

    entry *entries = radix->entries + radix->count;
    char *tails = radix->tails;
    uint32_t row = (uint32_t)radix->count;
    for (size_t i = 0; i < count; i++, row++) {
        nh_slice key = keys[i];
        entries[i] = (entry){nh_sort_key_word(key), row, key.size > WORD ? (uint32_t)used : 0};
        if (key.size <= WORD)
            continue;
        uint32_t size = (uint32_t)(key.size - WORD);
        memcpy(tails + used, &size, sizeof size);
        used += sizeof size;
        for (size_t copied = 0; copied < size; copied += WORD)
            memcpy(tails + used + copied, key.data + WORD + copied, WORD);
        used += size;
    }
    radix->count += count;
    radix->tail_bytes = used;
    return NH_OK;
}

/* Rows whose keys agree up to their entries' words. */
typedef struct {
    entry *entries;
    entry *spare;  /* As many entries, in the other array. */
    entry *target; /* Where they must end up: one of the two. */
    size_t count;
    size_t depth; /* Bytes of the tails that the words have used up. */
} group;

/* What follows an entry's word. */
static NH_ALWAYS_INLINE nh_slice rest_of(const char *tails, entry item, size_t depth) {
    uint32_t size = 0;
    if (item.tail)
        memcpy(&size, tails + item.tail, sizeof size);
    return size > depth ? (nh_slice){tails + item.tail + sizeof size + depth, size - depth} : (nh_slice){0};
}

/* No key is a prefix of another, so the shorter length is enough. */
static bool rest_precedes(const char *tails, entry a, entry b, size_t depth) {
    nh_slice left = rest_of(tails, a, depth), right = rest_of(tails, b, depth);
    return left.size > 0 && right.size > 0 && memcmp(left.data, right.data, nh_min(left.size, right.size)) < 0;
}

static NH_ALWAYS_INLINE void insertion_sort(const char *tails, const entry *source, entry *target, size_t count,
                                            size_t depth) {
    for (size_t i = 0; i < count; i++) {
        entry item = source[i];
        size_t hole = i;
        for (; hole > 0 && item.word <= target[hole - 1].word; hole--) {
            if (item.word == target[hole - 1].word &&
                !(item.tail && rest_precedes(tails, item, target[hole - 1], depth)))
                break;
            target[hole] = target[hole - 1];
        }
        target[hole] = item;
    }
}

/* For a group whose words are all equal. Returns false if that is the end of their keys. */
static bool load_next_words(const char *tails, group *rows) {
    if (rest_of(tails, rows->entries[0], rows->depth).size == 0)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        nh_slice rest = rest_of(tails, rows->entries[i], rows->depth);
        assert(rest.size > 0);
        uint64_t beyond = rest.size < WORD ? UINT64_MAX >> (8 * rest.size) : 0;
        rows->entries[i].word = nh_sort_key_word(rest) & ~beyond;
    }
    rows->depth += WORD;
    return true;
}

static unsigned bit_width(uint64_t value) { return 64 - (unsigned)__builtin_clzll(value); }

static void sort_group(const char *tails, group rows);

/* Of a group that has just been scattered into its spare entries. */
static group bucket_of(const group *rows, size_t first, size_t end) {
    return (group){rows->spare + first, rows->entries + first, rows->target + first, end - first, rows->depth};
}

/* Splits the group by one digit, and sorts every bucket but the largest, which it returns: so the recursion is no
 * deeper than the logarithm of the rows, however long the keys are. */
static group split_group(const char *tails, group rows, uint64_t least, uint64_t range) {
    unsigned bits = (unsigned)nh_min(bit_width(rows.count) + 1, MAX_DIGIT_BITS);
    unsigned shift = bit_width(range) > bits ? bit_width(range) - bits : 0;
    size_t bucket_count = (range >> shift) + 1;
    uint32_t ends[1 << MAX_DIGIT_BITS];
    memset(ends, 0, bucket_count * sizeof ends[0]);
    for (size_t i = 0; i < rows.count; i++)
        ends[(rows.entries[i].word - least) >> shift]++;

    uint32_t start = 0, largest_start = 0, largest_size = 0;
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        uint32_t size = ends[bucket];
        largest_start = size > largest_size ? start : largest_start;
        largest_size = size > largest_size ? size : largest_size;
        ends[bucket] = start;
        start += size;
    }
    for (size_t i = 0; i < rows.count; i++)
        rows.spare[ends[(rows.entries[i].word - least) >> shift]++] = rows.entries[i];

    /* Neighbouring small buckets are in order among themselves, so one insertion sort serves a whole stretch. */
    size_t stretch = 0, first = 0;
    for (size_t bucket = 0; largest_size > SMALL_GROUP && bucket < bucket_count; first = ends[bucket++]) {
        if (ends[bucket] - first <= SMALL_GROUP)
            continue;
        insertion_sort(tails, rows.spare + stretch, rows.target + stretch, first - stretch, rows.depth);
        if (first != largest_start)
            sort_group(tails, bucket_of(&rows, first, ends[bucket]));
        stretch = ends[bucket];
    }
    insertion_sort(tails, rows.spare + stretch, rows.target + stretch, rows.count - stretch, rows.depth);
    return bucket_of(&rows, largest_start, largest_start + (largest_size > SMALL_GROUP ? largest_size : 0));
}

static void sort_group(const char *tails, group rows) {
    while (rows.count > 0) {
        uint64_t least = UINT64_MAX, most = 0;
        for (size_t i = 0; i < rows.count; i++) {
            least = nh_min(least, rows.entries[i].word);
            most = nh_max(most, rows.entries[i].word);
        }
        if (least != most) {
            rows = split_group(tails, rows, least, most - least);
        } else if (!load_next_words(tails, &rows)) {
            if (rows.target != rows.entries)
                memcpy(rows.target, rows.entries, rows.count * sizeof(entry));
            return;
        }
    }
}

nh_status nh_radix_sort(nh_radix *radix, nh_error *err) {
    entry *spare = nh_allocate(radix->budget, radix->count * sizeof *spare);
    NH_TRY(nh_check_allocated(spare, err));
    sort_group(radix->tails, (group){radix->entries, spare, radix->entries, radix->count, 0});
    nh_free(spare);
    return NH_OK;
}

/* The growing arrays may be twice as large as their contents, and sorting takes a second array of entries. */
size_t nh_radix_peak_bytes(const nh_radix *radix) { return 3 * radix->count * sizeof(entry) + 2 * radix->tail_bytes; }

void nh_radix_clear(nh_radix *radix) { radix->count = radix->tail_bytes = 0; }

void nh_radix_free(nh_radix *radix) {
    nh_free(radix->entries);
    nh_free(radix->tails);
    *radix = (nh_radix){.budget = radix->budget};
}
