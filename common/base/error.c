#include "base/error.h"
#include <errno.h>
#include <stdio.h>

/* A message that was cut to fit must not end in half a character. */
static void drop_cut_character(nh_error *err) {
    size_t end = strlen(err->message);
    if (end + 1 < sizeof err->message)
        return;
    while (end > 0 && (err->message[end - 1] & 0xc0) == 0x80)
        end--;
    if (end > 0 && (err->message[end - 1] & 0x80))
        end--;
    err->message[end] = '\0';
}

void nh_error_set_list(nh_error *err, const char *condition, const char *format, va_list arguments) {
    nh_error fresh; /* The arguments may point into *err. */
    snprintf(fresh.condition, sizeof fresh.condition, "%s", condition);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    drop_cut_character(&fresh);
    *err = fresh;
}

void nh_error_set(nh_error *err, const char *condition, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nh_error_set_list(err, condition, format, arguments);
    va_end(arguments);
}

static const char *errno_condition(int number) {
    switch (number) {
    case ENOENT: return "PATH_NOT_FOUND";
    case EEXIST:
    case ENOTEMPTY: return "PATH_ALREADY_EXISTS";
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return "DISK_FULL";
    case ENOMEM: return "OUT_OF_MEMORY";
    default: return "IO_ERROR";
    }
}

void nh_error_set_errno(nh_error *err, int number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nh_error_set_list(err, errno_condition(number), format, arguments);
    va_end(arguments);
    char buffer[128];
    nh_error_set(err, err->condition, "%s: %s", err->message, strerror_r(number, buffer, sizeof buffer));
}

void nh_error_prefix(nh_error *err, const char *format, ...) {
    nh_error prefix;
    va_list arguments;
    va_start(arguments, format);
    nh_error_set_list(&prefix, "", format, arguments);
    va_end(arguments);
    nh_error_set(err, err->condition, "%s%s", prefix.message, err->message);
}
