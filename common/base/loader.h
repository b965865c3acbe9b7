/* loader.h: loads a shared library when it is first needed, so that jobs which do not need it start sooner. */
#pragma once
#include "base/compiler.h"

typedef struct {
    const char *name;
    void *field; /* The address of a function pointer. */
} nh_wanted_function;

/* Fills in every field and returns NULL, or returns the system's reason, which lasts until this thread loads again. */
const char *nh_load_functions(const char *library, const nh_wanted_function *functions, size_t count);
