/* text.c: see text.h. Where the end of a password is in doubt, the rest of its line goes too. */
#include "coordinator/history/text.h"
#include "base/utf8.h"
#include <inttypes.h>
#include <pthread.h>
#include <utf8proc.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define PASSWORD "(?:pass(?:word|wd|phrase)|pwd|secret)"
#define SECRET "(?:" PASSWORD "|token|credentials?|(?:api|access|private|secret)[_.-]?key)"
/* A quote that is doubled, escaped or followed by a letter ends nothing. Neighbouring literals are one. */
#define QUOTED(q) "(?:\\s*+" q "(?:[^" q "\\\\]++|\\\\.|" q q "|" q "(?![\\s,;:)}\\]]|\\z))*+(?:" q "|\\\\?\\z))++"
#define LITERAL "[re]?(?:" QUOTED("'") "|" QUOTED("\"") ")"
#define REST_OF_LINE "[^\\n]++"

/* Each matches only what is to be hidden, and does so in text that is cut short too. */
static const char *const patterns[] = {
    /* password=x in a URL; password = 'x', "password": "x" and ('password', 'x'); password 'x'; password: x. */
    SECRET "(?:=(?!['\"=>])\\K" REST_OF_LINE "|['\"`]?\\s*+(?:=>|==?|:)\\s*+\\K" LITERAL "|'\\s*+,\\s*+\\K" LITERAL
           "|`?\\s++\\K" LITERAL "|['\"]\\s++\\K" LITERAL ")"
           "|" PASSWORD "['\"`]?\\s*+(?:=>?+|:(?!:))\\s*+(?!\\$\\d)\\K" REST_OF_LINE "|--" PASSWORD
           "\\s++\\K" REST_OF_LINE,
    /* What follows the first colon of a URL's authority, unless it is a port, as it is in all of our own. */
    "(?<!tls\\+tcp)://[^\\s:/'\"\\[]*+:(?!\\d++(?:[/"
    "?,][^\\s@]*+|['\"][^\\s@]*+)?+(?:\\s|\\z))\\K(?:[^\\n]+(?=@)|" REST_OF_LINE ")",
    /* token: x and API_KEY: x, as logs and headers have them; a header's scheme; and SQL's other word for a password.
     */
    "(?:" SECRET "|authorization):(?!:)[ \\t]*+\\K(?!\\*\\*\\*)" REST_OF_LINE
    "|\\bbearer\\s++\\K[\\w.~+/=-]{8,}+|\\bidentified\\s++by\\s*+\\K" LITERAL,
    /* A key in PEM. */
    "BEGIN [a-z ]{0,20}PRIVATE KEY-----\\K(?:[^-]++|-(?!----END))++",
};
static pcre2_code *compiled[NH_COUNT_OF(patterns)];

static void compile_patterns(void) {
    for (size_t i = 0; i < NH_COUNT_OF(patterns); i++)
        compiled[i] = pcre2_compile((PCRE2_SPTR)patterns[i], PCRE2_ZERO_TERMINATED, PCRE2_CASELESS | PCRE2_DOTALL,
                                    &(int){0}, &(PCRE2_SIZE){0}, NULL);
}

static void hide_matches(const pcre2_code *pattern, nh_bytes *text) {
    static const char mask[] = "***";
    nh_bytes hidden = {0};
    PCRE2_SIZE size = 2 * text->size + sizeof mask;
    char *room = nh_bytes_reserve(&hidden, size);
    hidden.failed =
        text->failed || !room || !pattern ||
        pcre2_substitute(pattern, (PCRE2_SPTR)(text->size ? text->data : ""), text->size, 0, PCRE2_SUBSTITUTE_GLOBAL,
                         NULL, NULL, (PCRE2_SPTR)mask, PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)room, &size) < 0;
    hidden.size = hidden.failed ? 0 : size;
    nh_bytes_free(text);
    *text = hidden;
}

static void put_valid(nh_bytes *out, nh_slice text) {
    while (text.size > 0) {
        size_t valid = strnlen(text.data, nh_utf8_valid_prefix(text)), taken = nh_min(valid + 1, text.size);
        nh_bytes_append(out, text.data, valid);
        nh_bytes_put(out, valid < taken ? "\xef\xbf\xbd" : "");
        text = (nh_slice){text.data + taken, text.size - taken};
    }
}

void nh_put_cleaned(nh_bytes *out, nh_slice text, size_t most_bytes) {
    enum { LOOK_AHEAD_BYTES = 1024 }; /* Whether something is a password can depend on what follows it. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_patterns);
    nh_bytes clean = {0};
    size_t examined = nh_min(text.size, most_bytes + LOOK_AHEAD_BYTES);
    put_valid(&clean, (nh_slice){text.data, examined});
    for (size_t i = 0; i < NH_COUNT_OF(patterns); i++)
        hide_matches(compiled[i], &clean);
    size_t kept = nh_utf8_valid_prefix((nh_slice){clean.data, nh_min(clean.size, most_bytes)});
    nh_bytes_append(out, clean.data, kept);
    nh_bytes_put(out, kept < clean.size || examined < text.size ? "..." : "");
    out->failed |= clean.failed;
    nh_bytes_free(&clean);
}

void nh_put_one_line(nh_bytes *out, const char *text) {
    static const char spaces[] = " \t\n\r";
    for (text += strspn(text, spaces); *text;) {
        size_t size = strcspn(text, spaces);
        nh_bytes_append(out, text, size);
        text += size + strspn(text + size, spaces);
        nh_bytes_put(out, *text ? " " : "");
    }
}

/* Controls, and the marks that break a line or turn its direction. */
static bool is_obeyed(utf8proc_int32_t code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void nh_put_inert(nh_bytes *out, nh_slice text) {
    size_t start = 0;
    for (size_t i = 0, size; i < text.size; i += size) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text.data + i, text.size - i, &code);
        size = length > 0 ? (size_t)length : 1;
        if (length > 0 && !is_obeyed(code))
            continue;
        nh_bytes_append(out, text.data + start, i - start);
        nh_bytes_printf(out, "\\u%04X", length > 0 ? (unsigned)code : 0xfffdU);
        start = i + size;
    }
    if (start < text.size)
        nh_bytes_append(out, text.data + start, text.size - start);
}

void nh_put_duration(nh_bytes *out, uint64_t microseconds) {
    uint64_t seconds = microseconds / 1000000;
    if (seconds == 0)
        nh_bytes_printf(out, "%" PRIu64 " ms", microseconds / 1000);
    else if (seconds < 60)
        nh_bytes_printf(out, "%.1f s", (double)microseconds / 1e6);
    else if (seconds < 3600)
        nh_bytes_printf(out, "%" PRIu64 " min %" PRIu64 " s", seconds / 60, seconds % 60);
    else
        nh_bytes_printf(out, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
}

void nh_put_count(nh_bytes *out, uint64_t count, const char *noun) {
    nh_bytes_printf(out, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}
