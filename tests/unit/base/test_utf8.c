/* test_utf8.c: both validators agree with utf8proc wherever a sequence falls. */
#include "base/hash.h"
#include "base/utf8.h"
#include "support/test.h"
#include <utf8proc.h>

static size_t reference_prefix(const uint8_t *bytes, size_t size) {
    size_t at = 0;
    while (at < size) {
        utf8proc_int32_t code_point;
        utf8proc_ssize_t length = utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(size - at), &code_point);
        if (length <= 0)
            break;
        at += (size_t)length;
    }
    return at;
}

static void agrees_on_every_pair_and_many_tails(void **state NH_UNUSED) {
    static const uint8_t tails[] = {'a', 0x80, 0xbf, 0xc2};
    uint64_t seed = 1;
    for (unsigned bits = 0; bits < 256 * 256 * 16; bits++) {
        uint8_t bytes[100];
        memset(bytes, 'x', sizeof bytes);
        size_t at = nh_random_next(&seed) % 90, size = at + 1 + nh_random_next(&seed) % 10;
        memcpy(bytes + at, (uint8_t[]){bits & 255, bits >> 8 & 255, tails[bits >> 16 & 3], tails[bits >> 18]}, 4);
        nh_slice text = {(const char *)bytes, size};
        size_t expected = reference_prefix(bytes, size);
        assert_int_equal(nh_utf8_valid_prefix(text), expected);
        assert_int_equal(nh_utf8_valid(text), expected == size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_on_every_pair_and_many_tails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
