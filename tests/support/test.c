#include "support/test.h"

_Thread_local nh_error test_error;

void check_ok(nh_status status, const char *file, int line) {
    if (status == NH_OK)
        return;
    print_error("unexpected %s: %s\n", test_error.condition, test_error.message);
    _fail(file, line);
}

void check_fails(nh_status status, const char *condition, const char *file, int line) {
    if (status == NH_FAILED && nh_error_is(&test_error, condition))
        return;
    print_error("expected %s, got %s\n", condition, status == NH_OK ? "success" : test_error.condition);
    _fail(file, line);
}
