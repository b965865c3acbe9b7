/* console.c: see console.h. */
#include "session/console.h"
#include <errno.h>
#include <stdio.h>

static nh_status write_failure(nh_error *err) { return nh_fail_errno(err, errno, "cannot write to standard output"); }

static nh_status write_bytes(nh_sink *sink NH_UNUSED, const void *bytes, size_t size, nh_error *err) {
    return size == 0 || fwrite(bytes, 1, size, stdout) == size ? NH_OK : write_failure(err);
}

static nh_status flush(nh_sink *sink NH_UNUSED, nh_error *err) {
    errno = EIO; /* The reason for an earlier failure is gone. */
    return fflush(stdout) == 0 && !ferror(stdout) ? NH_OK : write_failure(err);
}

nh_sink *nh_console_sink(void) {
    static nh_sink sink = {.write = write_bytes, .finish = flush};
    return &sink;
}

nh_status nh_console_explain(nh_engine *engine, const nh_action *action, nh_error *err) {
    nh_bytes text = {0};
    nh_status status = nh_engine_explain(engine, action, &text, err);
    if (status == NH_OK)
        status = write_bytes(NULL, text.data, text.size, err);
    nh_bytes_free(&text);
    return status == NH_OK ? flush(NULL, err) : status;
}

void nh_console_report(const nh_error *err) {
    fprintf(stderr, "%s: [%s] %s\n", program_invocation_short_name, err->condition, err->message);
}
