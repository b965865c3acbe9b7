/* charsets.c: strings to and from bytes, in the character sets that Spark knows. */
#include "base/utf8.h"
#include "functions/cast.h"
#include "functions/draft.h"
#include <errno.h>
#include <iconv.h>

/* Java's UTF-16 and UTF-32 have the high byte first, unless a byte order mark says otherwise. iconv's have the
 * machine's order, so each is spelt out here as its two orders. */
typedef enum { UTF_8, ASCII, LATIN_1, UTF_16BE, UTF_16LE, UTF_16, UTF_32, UTF_32BE, UTF_32LE, CHARSET_COUNT } charset;
static const char *const names[] = {"UTF-8",  "US-ASCII", "ISO-8859-1", "UTF-16BE", "UTF-16LE",
                                    "UTF-16", "UTF-32",   "UTF-32BE",   "UTF-32LE"};

/* Each is opened when it is first needed. */
typedef struct {
    iconv_t of[CHARSET_COUNT];
} converters;

static void close_converters(void *object) {
    converters *open = object;
    for (size_t i = 0; i < CHARSET_COUNT; i++)
        if (open->of[i])
            iconv_close(open->of[i]);
}

static nh_status prepare(nh_call *call, nh_arena *arena, nh_error *err) {
    converters *open;
    NH_NEW(arena, open, 1, err);
    call->state = open;
    return nh_arena_defer(arena, close_converters, open, err);
}

static nh_status bind_charset(NH_UNUSED nh_arena *arena, nh_binding *binding, NH_UNUSED nh_error *err) {
    const nh_vector *name = nh_constant_arg(binding, 1);
    if (binding->result->kind == NH_BINARY && name && nh_text_is_word(nh_string_slice(name->values), names[UTF_8])) {
        binding->kernel = nh_relabel_kernel;
        binding->flags &= ~(unsigned)NH_MAY_FAIL;
    }
    binding->prepare = prepare;
    return NH_OK;
}

static nh_status find_charset(const nh_call *call, size_t row, charset *out, nh_error *err) {
    for (*out = UTF_8; *out <= UTF_32; ++*out)
        if (nh_text_is_word(nh_arg_text(call, 1, row), names[*out]))
            return NH_OK;
    return nh_fail(err, "INVALID_PARAMETER_VALUE.CHARSET",
                   "%s is none of UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE, UTF-16LE and UTF-32",
                   nh_arg_label(call, 1, row).text);
}

static nh_status fail_coding(const nh_call *call, size_t row, charset other, nh_error *err) {
    return nh_fail(err, "MALFORMED_CHARACTER_CODING", "cannot %s %s as %s", call->binding->function->name,
                   nh_arg_label(call, 0, row).text, names[other]);
}

static nh_status convert(nh_call *call, size_t row, charset other, nh_slice text, nh_draft *draft, nh_error *err) {
    bool encodes = call->args->type->kind == NH_STRING;
    iconv_t *converter = &((converters *)call->state)->of[other];
    if (!*converter) {
        iconv_t opened = iconv_open(names[encodes ? other : UTF_8], names[encodes ? UTF_8 : other]);
        if ((intptr_t)opened == -1)
            return nh_fail(err, "UNSUPPORTED_FEATURE", "iconv cannot convert %s: %s", names[other], strerror(errno));
        *converter = opened;
    }
    char *source = (char *)text.data;
    for (char *target; text.size > 0 && (target = nh_draft_room(draft, text.size + sizeof(uint32_t)));) {
        size_t room = draft->capacity - draft->size;
        if (iconv(*converter, &source, &text.size, &target, &room) == SIZE_MAX && errno != E2BIG)
            return fail_coding(call, row, other, err);
        draft->size = draft->capacity - room;
    }
    return NH_OK;
}

static bool drop_mark(nh_slice *bytes, const char *mark, size_t size) {
    bool found = bytes->size >= size && memcmp(bytes->data, mark, size) == 0;
    *bytes = nh_text_from(*bytes, found ? size : 0);
    return found;
}

static charset read_byte_order(charset named, nh_slice *bytes) {
    if (named == UTF_16)
        return !drop_mark(bytes, "\xfe\xff", 2) && drop_mark(bytes, "\xff\xfe", 2) ? UTF_16LE : UTF_16BE;
    if (named == UTF_32)
        return !drop_mark(bytes, "\0\0\xfe\xff", 4) && drop_mark(bytes, "\xff\xfe\0\0", 4) ? UTF_32LE : UTF_32BE;
    return named;
}

static inline nh_status recode_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    bool encodes = out->type->kind == NH_BINARY;
    nh_slice text = nh_arg_text(call, 0, row);
    charset other;
    NH_TRY(find_charset(call, row, &other, err));
    if (other == UTF_8 && (encodes || nh_utf8_valid(text)))
        return nh_put_part(out, row, text, 0, text.size);
    nh_draft draft;
    nh_draft_start(&draft, call);
    if (encodes && other == UTF_16 && text.size > 0)
        nh_draft_put(&draft, "\xfe\xff");
    other = read_byte_order(other, encodes ? &(nh_slice){"", 0} : &text);
    NH_TRY(other == UTF_8 ? fail_coding(call, row, other, err) : convert(call, row, other, text, &draft, err));
    return nh_put_draft(&draft, out, row, err);
}
NH_ROW_KERNEL(recode_kernel, recode_row)

static const nh_function functions[] = {
    {"encode", NULL, "col string, 'charset string -> binary",
     "The bytes of the string in a character set, such as UTF-8.", .flags = NH_KEEPS_NULLS | NH_MAY_FAIL,
     .kernel = recode_kernel, .bind = bind_charset},
    {"decode", NULL, "col binary, 'charset string -> string",
     "The string that bytes spell in a character set. decode(x, search, result, ..., default) is a CASE.",
     .flags = NH_KEEPS_NULLS | NH_MAY_FAIL, .kernel = recode_kernel, .bind = bind_charset},
};
NH_FAMILY(nh_charset_functions, "Character sets", functions);
