/* records.c: see records.h. */
#include "formats/records.h"
#include "base/utf8.h"
#include "formats/line_count.h"
#include "formats/signature.h"
#include <inttypes.h>

enum {
    BLOCK_BYTES = 128 << 10,
    OVERRUN_BYTES = 4 << 10,     /* Read past the end of a split, for the rest of its last record. */
    TAIL_BYTES = 1 + NH_PADDING, /* A closing LF, and zeros for the index. */
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

void nh_records_free(nh_records *records) {
    nh_free(records->block);
    nh_index_free(&records->index);
}

/* The position in the block that follows an entry of the marks. */
static size_t after_mark(const nh_records *records, uint32_t mark) {
    return mark ? (size_t)records->index.marks[mark] + 1 : 0;
}

static size_t after_line(const nh_records *records, size_t line) {
    return after_mark(records, nh_records_pass_break(records, records->index.lines[line]));
}

static uint64_t source_offset(const nh_records *records, size_t position) {
    return nh_min(records->offset + position, records->source->size);
}

uint64_t nh_records_position(const nh_records *records) {
    return source_offset(records, after_mark(records, records->mark));
}

void nh_records_seek(nh_records *records, uint64_t start, uint64_t end) {
    uint64_t held_end = records->offset + records->held;
    records->held = start >= records->offset && start < held_end ? held_end - start : 0;
    if (records->held > 0 && start > records->offset)
        memmove(records->block, records->block + (start - records->offset), records->held);
    records->offset = start;
    records->end = nh_min(end, records->source->size);
    records->line = records->line_limit = records->mark = 0;
}

static bool holds_last_byte(const nh_records *records) {
    return records->offset + records->held == records->source->size;
}

/* Fills the block to its usual size, or to `least` bytes if that is more. */
static nh_status load(nh_records *records, size_t least, nh_error *err) {
    uint64_t wanted = nh_min(records->end - nh_min(records->end, records->offset), BLOCK_BYTES) + OVERRUN_BYTES;
    size_t goal = nh_min(nh_max(nh_min(wanted, BLOCK_BYTES), least), records->source->size - records->offset);
    if (goal + TAIL_BYTES > records->capacity) {
        char *block = nh_reallocate(records->index.budget, records->block, goal + TAIL_BYTES);
        NH_TRY(nh_check_allocated(block, err));
        records->block = block;
        records->capacity = goal + TAIL_BYTES;
    }
    if (goal <= records->held)
        return NH_OK;
    NH_TRY(records->source->read(records->source, records->offset + records->held, records->block + records->held,
                                 goal - records->held, err));
    /* The read may have met the end of a stream. */
    records->held = nh_min(goal, records->source->size - records->offset);
    records->end = nh_min(records->end, records->source->size);
    /* An LF may follow it, so it waits for the next read. */
    if (!holds_last_byte(records) && records->block[records->held - 1] == '\r')
        records->held--;
    return NH_OK;
}

static nh_status index_block(nh_records *records, nh_dialect dialect, bool inside_quotes, nh_error *err) {
    size_t size = records->held;
    memset(records->block + size, 0, TAIL_BYTES);
    if (nh_dialect_is_rare(&dialect))
        return nh_index_build_rare(&records->index, &dialect, (nh_slice){records->block, size}, inside_quotes,
                                   holds_last_byte(records), err);
    if (holds_last_byte(records) && size > 0 && records->block[size - 1] != '\n')
        records->block[size++] = '\n';
    NH_TRY(nh_index_build(&records->index, dialect, (nh_slice){records->block, size}, inside_quotes, err));
    if (records->index.found.bad_quote >= size)
        records->index.found.bad_quote = SIZE_MAX;
    return NH_OK;
}

/* How many lines lie wholly before a position. */
static size_t lines_before(const nh_records *records, size_t position) {
    size_t low = 0, high = records->index.line_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (after_line(records, middle) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The position of the first bad UTF-8 in the block's whole lines, or SIZE_MAX. */
static size_t find_bad_byte(const nh_records *records) {
    if (!records->index.found.non_ascii || records->index.line_count == 0)
        return SIZE_MAX;
    nh_slice lines = {records->block, after_line(records, records->index.line_count - 1)};
    return nh_utf8_valid(lines) ? SIZE_MAX : nh_utf8_valid_prefix(lines);
}

static size_t find_bad_quote(const nh_records *records) {
    return records->dialect.forgives_quotes ? SIZE_MAX : records->index.found.bad_quote;
}

/* For a block whose first record cannot be handed out: fails unless more bytes could make it whole. */
static nh_status check_unfinished(nh_records *records, size_t bad_byte, nh_error *err) {
    const char *block = records->block;
    size_t bad_quote = find_bad_quote(records);
    if (bad_byte < bad_quote)
        return nh_records_fail(records, block + bad_byte, err,
                               "the byte 0x%02x is not UTF-8; save the file as UTF-8, or set the option \"encoding\", "
                               "as to \"windows-1252\"",
                               (uint8_t)block[bad_byte]);
    if (bad_quote != SIZE_MAX)
        return nh_records_fail(records, block, err,
                               "text follows the closing quote of a field; a quote inside quotes is written twice, "
                               "unless the option \"escape\" says otherwise");
    if (holds_last_byte(records))
        return nh_records_fail(records, block, err, "a quote is never closed");
    if (records->index.mark_count > NH_MAX_FIELDS)
        return nh_records_fail(records, block, err, "a record has more than %d fields", NH_MAX_FIELDS);
    if (records->held > records->max_record_bytes)
        return nh_records_fail(records, block, err, "a record is longer than %zu MiB%s",
                               records->max_record_bytes >> 20,
                               records->index.found.quotes ? "; is a quote never closed?" : "");
    return NH_OK;
}

nh_status nh_records_fill(nh_records *records, nh_error *err) {
    /* The block doubles until a long record fits, so that indexing it again and again stays linear. */
    for (size_t least = 0; nh_records_ready(records) == 0 && nh_records_position(records) < records->end;
         least = nh_min(2 * records->held, records->max_record_bytes) + OVERRUN_BYTES) {
        nh_records_seek(records, nh_records_position(records), records->end);
        NH_TRY(load(records, least, err));
        if (records->offset >= records->end)
            break;
        NH_TRY(index_block(records, records->dialect, false, err));
        size_t bad_byte = find_bad_byte(records);
        size_t sound = lines_before(records, nh_min(bad_byte, find_bad_quote(records)));
        size_t wanted = lines_before(records, records->end - records->offset - 1) + 1;
        records->line_limit = nh_min(sound, wanted);
        if (sound == 0)
            NH_TRY(check_unfinished(records, bad_byte, err));
    }
    return NH_OK;
}

nh_status nh_records_rewind(nh_records *records, uint64_t end, nh_error *err) {
    size_t size = strlen(byte_order_mark);
    nh_records_seek(records, 0, 0);
    NH_TRY(load(records, 0, err));
    bool marked = records->held >= size && memcmp(records->block, byte_order_mark, size) == 0;
    nh_records_seek(records, marked ? size : 0, end);
    return NH_OK;
}

bool nh_record_is_blank(const nh_records *records, nh_record record) {
    nh_slice field = nh_record_field(records, record.mark, 0);
    return record.width == 1 && (strspn(field.data, " ") >= field.size || nh_record_is_comment(records, record));
}

/* Goes to the first line that starts at `start` or later, whether or not it is inside quotes; or gives up at `limit`.
 */
static nh_status find_line(nh_records *records, uint64_t start, uint64_t end, uint64_t limit, nh_error *err) {
    nh_records_seek(records, start - 1, end);
    while (records->offset < nh_min(limit, records->source->size)) {
        NH_TRY(load(records, 0, err));
        NH_TRY(index_block(records, nh_dialect_lines(&records->dialect), false, err));
        bool found = records->index.line_count > 0;
        nh_records_seek(records, source_offset(records, found ? after_line(records, 0) : records->held), end);
        if (found)
            break;
    }
    return NH_OK;
}

typedef enum { WELL_FORMED, HAS_STRAY_QUOTES, MALFORMED } verdict;

/* How the block reads if it starts inside quotes, or if it starts a record. */
static nh_status judge_block(nh_records *records, bool inside_quotes, size_t width, verdict *out, nh_error *err) {
    NH_TRY(index_block(records, records->dialect, inside_quotes, err));
    const nh_index *index = &records->index;
    *out = MALFORMED;
    if (index->line_count == 0 || index->found.bad_quote != SIZE_MAX)
        return NH_OK;
    nh_records walk = *records;
    if (inside_quotes)
        nh_records_take(&walk);
    while (walk.line < index->line_count) {
        nh_record record = nh_records_take(&walk);
        if (record.width != width && !nh_record_is_blank(&walk, record))
            return NH_OK;
    }
    *out = index->found.stray_quotes ? HAS_STRAY_QUOTES : WELL_FORMED;
    return NH_OK;
}

/* From the start of a line, skips the rest of the record if the line looks to be inside quotes. */
static nh_status guess_record(nh_records *records, size_t width, nh_error *err) {
    verdict outside, inside;
    NH_TRY(load(records, 0, err));
    NH_TRY(judge_block(records, false, width, &outside, err));
    if (outside == WELL_FORMED)
        return NH_OK;
    NH_TRY(judge_block(records, true, width, &inside, err));
    if (inside < outside)
        nh_records_seek(records, source_offset(records, after_line(records, 0)), records->end);
    return NH_OK;
}

nh_status nh_records_enter(nh_records *records, nh_split split, uint64_t body, size_t width, nh_error *err) {
    records->split = split;
    /* An ending of several bytes may overlap itself, so only the first split can tell where lines start. */
    if (records->dialect.is_one_line || records->dialect.line_end.size > 1) {
        nh_records_seek(records, split.start == 0 ? body : records->source->size, records->source->size);
        return NH_OK;
    }
    if (split.start <= body || split.start_is_record) {
        nh_records_seek(records, nh_min(nh_max(split.start, body), records->source->size), split.end);
        return NH_OK;
    }
    /* Without fields there is no seam to report, so a line that starts past the split need not be found. */
    if (records->dialect.separator == NH_NO_BYTE)
        return find_line(records, split.start, split.end, split.end, err);
    records->guessed = true;
    NH_TRY(find_line(records, split.start, split.end, split.end + records->max_record_bytes, err));
    return records->dialect.quote == NH_NO_BYTE ? NH_OK : guess_record(records, width, err);
}

void nh_records_report(const nh_records *records, nh_reader *reader) {
    uint64_t position = nh_records_position(records), reached = nh_min(position, records->split.end);
    if (reader->seam.first == NH_UNKNOWN_OFFSET)
        reader->seam.first = records->split.start == 0 ? 0 : position;
    if (position >= records->end)
        reader->seam.next = position;
    reader->bytes_read = reached - nh_min(reached, records->split.start);
}

static nh_status count_line_breaks(nh_source *source, uint64_t end, uint64_t *count, nh_error *err) {
    char bytes[32 << 10];
    nh_line_count lines = {0};
    for (uint64_t offset = 0; offset < end; offset += sizeof bytes) {
        size_t size = nh_min(end - offset, sizeof bytes);
        NH_TRY(source->read(source, offset, bytes, size, err));
        nh_line_count_add(&lines, (nh_slice){bytes, size});
    }
    *count += lines.breaks;
    return NH_OK;
}

void nh_place_error_at(nh_source *source, uint64_t offset, nh_error *err) {
    uint64_t line = 1;
    if (nh_check_signature(source, err) == NH_OK && count_line_breaks(source, offset, &line, err) == NH_OK)
        nh_error_prefix(err, "\"%s\", line %" PRIu64 ": ", source->name, line);
}

void nh_records_place_error(nh_records *records, const char *byte, nh_error *err) {
    uint64_t offset = source_offset(records, (size_t)(byte - records->block));
    if (records->guessed)
        nh_error_prefix(err, "\"%s\", byte %" PRIu64 ": ", records->source->name, offset);
    else
        nh_place_error_at(records->source, offset, err);
}
