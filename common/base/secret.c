/* secret.c: a secret's size lies before it, for the arena's cleanup. */
#include "base/secret.h"

typedef struct {
    size_t size;
    char bytes[];
} secret;

static void wipe(void *object) {
    secret *self = object;
    explicit_bzero(self->bytes, self->size);
}

nh_status nh_arena_take_secret(nh_arena *arena, size_t size, char **out, nh_error *err) {
    secret *self = nh_arena_take_array(arena, 1, sizeof *self + size, true);
    NH_TRY(nh_check_allocated(self, err));
    self->size = size;
    *out = self->bytes;
    return nh_arena_defer(arena, wipe, self, err);
}

nh_status nh_arena_secret(nh_arena *arena, nh_slice text, const char **out, nh_error *err) {
    char *copy;
    NH_TRY(nh_arena_take_secret(arena, text.size + 1, &copy, err));
    nh_copy(copy, text.data, text.size);
    *out = copy;
    return NH_OK;
}
