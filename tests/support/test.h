/* test.h: cmocka, and assertions about errors. */
#pragma once
#include "base/error.h"
#include <setjmp.h>

#include <cmocka.h>

/* Pass &test_error wherever a call takes an error. */
extern _Thread_local nh_error test_error;

void check_ok(nh_status status, const char *file, int line);
void check_fails(nh_status status, const char *condition, const char *file, int line);
#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
#define assert_fails(call, condition) check_fails(call, condition, __FILE__, __LINE__)
#define assert_message_has(text) assert_non_null(strstr(test_error.message, text))
