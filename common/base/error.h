/* error.h: an error is filled in once, where its cause is known, without allocating.
 * Callers and tests match the condition (Spark's name where it has one); people read the message, which is lower
 * case, names the cause and the place, and quotes names. */
#pragma once
#include "base/compiler.h"
#include <stdarg.h>

typedef enum { NH_OK, NH_FAILED } nh_status;

typedef struct {
    char condition[96];
    char message[928];
} nh_error;

void nh_error_set(nh_error *err, const char *condition, const char *format, ...) NH_PRINTF(3, 4);
void nh_error_set_list(nh_error *err, const char *condition, const char *format, va_list arguments) NH_PRINTF(3, 0);
/* Picks the condition from the errno value (PATH_NOT_FOUND, PATH_ALREADY_EXISTS, DISK_FULL, OUT_OF_MEMORY or
 * IO_ERROR) and ends the message with the system's reason. */
void nh_error_set_errno(nh_error *err, int number, const char *format, ...) NH_PRINTF(3, 4);
/* Puts a place in front of the message. */
void nh_error_prefix(nh_error *err, const char *format, ...) NH_PRINTF(2, 3);

static inline bool nh_error_is(const nh_error *err, const char *condition) {
    return strcmp(err->condition, condition) == 0;
}

/* Macros, so that the compiler and the analyser see that the result is NH_FAILED. */
#define nh_fail(...) (nh_error_set(__VA_ARGS__), NH_FAILED)
#define nh_fail_errno(...) (nh_error_set_errno(__VA_ARGS__), NH_FAILED)

#define NH_TRY(call)                                                                                                   \
    do {                                                                                                               \
        if (NH_UNLIKELY((call) != NH_OK))                                                                              \
            return NH_FAILED;                                                                                          \
    } while (0)

static inline NH_MUST_USE nh_status nh_check_allocated(const void *pointer, nh_error *err) {
    return pointer ? NH_OK : nh_fail(err, "OUT_OF_MEMORY", "out of memory");
}
