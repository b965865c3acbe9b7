/* entropy.h: the system's random bytes, in the form that Mbed TLS asks for. */
#pragma once
#include "base/system.h"
#include <mbedtls/entropy.h>

static inline int nh_entropy(NH_UNUSED void *context, unsigned char *bytes, size_t size) {
    nh_error error;
    return nh_system_random(bytes, size, &error) == NH_OK ? 0 : MBEDTLS_ERR_ENTROPY_SOURCE_FAILED;
}
