/* records.h: walks the records of a line-based source through one reused, cache-sized block. A record ends in a line
 * break outside quotes, or at the end of the source; a blank line is a record too. Those handed out are whole and
 * valid UTF-8, and their quotes are well-formed unless the dialect forgives them. */
#pragma once
#include "formats/format.h"
#include "formats/index.h"

#define NH_MALFORMED "MALFORMED_RECORD_IN_PARSING"

enum { NH_MAX_FIELDS = 100000 };

/* Start with the first three set, and the budget of the index. */
typedef struct {
    nh_source *source; /* Borrowed. */
    nh_dialect dialect;
    size_t max_record_bytes;
    nh_index index; /* Of the block; its budget is charged for the block too. */

    char *block;
    size_t capacity;
    uint64_t offset; /* Of the block in the source. */
    size_t held;     /* The source's bytes in the block. */
    nh_split split;
    uint64_t end;            /* Records that start from here on are not wanted. */
    size_t line, line_limit; /* The next line of the index, and the first that cannot be handed out. */
    uint32_t mark;           /* The entry of index.marks before the next record. */
    bool guessed;            /* Where the first record starts was a guess. */
} nh_records;

/* It lasts until the next fill or seek. */
typedef struct {
    uint32_t mark, width;
} nh_record;

void nh_records_free(nh_records *records);

/* Goes to the records that start in [start, end), given that one starts at `start`. */
void nh_records_seek(nh_records *records, uint64_t start, uint64_t end);
/* Goes to the start of the source, past any byte-order mark. */
NH_MUST_USE nh_status nh_records_rewind(nh_records *records, uint64_t end, nh_error *err);
/* Goes to the records of a split, of which none starts before `body`. Where quotes leave it in doubt, it takes the
 * reading that gives well-formed records of `width` fields. */
NH_MUST_USE nh_status nh_records_enter(nh_records *records, nh_split split, uint64_t body, size_t width, nh_error *err);

/* Makes at least one record ready, unless none is left. */
NH_MUST_USE nh_status nh_records_fill(nh_records *records, nh_error *err);
static inline size_t nh_records_ready(const nh_records *records) { return records->line_limit - records->line; }
/* Where the next record starts. */
uint64_t nh_records_position(const nh_records *records);
/* Brings a reader's seam and progress up to date. Call it on entering a split, and after taking records. */
void nh_records_report(const nh_records *records, nh_reader *reader);

/* The last entry of the line break that starts at this one. */
static NH_ALWAYS_INLINE uint32_t nh_records_pass_break(const nh_records *records, uint32_t mark) {
    if (!records->index.found.carriage_returns)
        return mark;
    return mark +
           (records->index.found.paired_breaks || memcmp(records->block + records->index.marks[mark], "\r\n", 2) == 0);
}

/* Needs a record to be ready. A hot loop calls it on a local copy of the records, which then stays in registers. */
static NH_ALWAYS_INLINE nh_record nh_records_take(nh_records *records) {
    uint32_t last = records->index.lines[records->line++];
    nh_record record = {records->mark, last - records->mark};
    records->mark = nh_records_pass_break(records, last);
    return record;
}

/* A field as it is written, with its quotes. */
static NH_ALWAYS_INLINE nh_slice nh_field_after(const char *block, const uint32_t *mark) {
    uint32_t start = mark[0] + 1;
    return (nh_slice){block + start, mark[1] - start};
}
static inline nh_slice nh_record_field(const nh_records *records, uint32_t mark, size_t field) {
    nh_slice text = nh_field_after(records->block, records->index.marks + mark + field);
    uint32_t gap = nh_dialect_gap(&records->dialect, field);
    return (nh_slice){text.data + gap, text.size - gap};
}
static inline const char *nh_record_start(const nh_records *records, nh_record record) {
    return nh_record_field(records, record.mark, 0).data;
}
static inline bool nh_record_is_comment(const nh_records *records, nh_record record) {
    return records->dialect.comment && record.width == 1 &&
           *nh_record_start(records, record) == records->dialect.comment;
}
/* Whether it is empty, only spaces, or a comment. */
bool nh_record_is_blank(const nh_records *records, nh_record record);

/* Puts the file and the line of a byte of the block in front of the error. Counting lines takes
 * a pass over the file, which a wrong guess must not cost, so after a guess it names only the byte. */
void nh_records_place_error(nh_records *records, const char *byte, nh_error *err);
#define nh_records_fail(records, byte, err, ...)                                                                       \
    (nh_error_set(err, NH_MALFORMED, __VA_ARGS__), nh_records_place_error(records, byte, err), NH_FAILED)
