/* embedded.c: the one place where the client meets the coordinator's and the worker's code. */
#include "link/embedded.h"
#include "base/system.h"
#include "coordinator/service/service.h"
#include "link/children.h"
#include "worker/service/service.h"

struct nh_embedded {
    nh_address address;
    nh_coordinator *coordinator;
    nh_children *children; /* Either these, */
    nh_worker *worker;     /* or this. */
    atomic_bool worker_gave_up;
    nh_error worker_error;
};

static void note_worker_error(void *context, const nh_error *error) {
    nh_embedded *self = context;
    self->worker_error = *error;
    self->worker_gave_up = true;
}

static nh_status start_coordinator(nh_embedded *self, nh_error *err) {
    return nh_coordinator_start(&(nh_coordinator_options){.address = self->address}, &self->coordinator, err);
}

static nh_status start_in_process(nh_embedded *self, const nh_link_options *options, nh_error *err) {
    self->address = nh_address_in_process();
    NH_TRY(start_coordinator(self, err));
    nh_worker_options worker = {.coordinator = self->address,
                                .threads = options->threads,
                                .memory = options->memory,
                                .user_code = options->user_code,
                                .gave_up = note_worker_error,
                                .context = self};
    return nh_worker_start(&worker, &self->worker, err);
}

static nh_status start_with_children(nh_embedded *self, const nh_link_options *options, nh_error *err) {
    NH_TRY(nh_children_new(&self->children, &self->address, err));
    NH_TRY(start_coordinator(self, err));
    size_t count = options->workers, cores = nh_system_cores();
    for (size_t i = 0; i < count; i++) {
        size_t threads = options->threads ? options->threads : nh_max(cores / count + (i < cores % count), 1);
        NH_TRY(nh_children_spawn(self->children, options->worker_program, threads, options->memory, count, err));
    }
    return NH_OK;
}

nh_status nh_embedded_start(const nh_link_options *options, nh_embedded **out, nh_error *err) {
    if (options->workers > NH_MAX_LOCAL_WORKERS || options->threads > NH_MAX_SLOTS)
        return nh_fail(err, "INVALID_OPTION", "there may be at most %d workers, of %d threads each",
                       NH_MAX_LOCAL_WORKERS, NH_MAX_SLOTS);
    nh_embedded *self = nh_allocate_zeroed(NULL, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    if ((options->workers ? start_with_children : start_in_process)(self, options, err) != NH_OK) {
        nh_embedded_stop(self);
        return NH_FAILED;
    }
    *out = self;
    return NH_OK;
}

void nh_embedded_stop(nh_embedded *embedded) {
    if (!embedded)
        return;
    nh_worker_stop(embedded->worker);
    nh_children_stop(embedded->children);
    nh_coordinator_stop(embedded->coordinator);
    nh_children_free(embedded->children);
    nh_free(embedded);
}

const nh_address *nh_embedded_address(const nh_embedded *embedded) { return &embedded->address; }

nh_status nh_embedded_check(nh_embedded *embedded, size_t needed, nh_error *err) {
    if (embedded->children)
        return nh_children_check(embedded->children, needed, err);
    if (!embedded->worker_gave_up)
        return NH_OK;
    *err = embedded->worker_error;
    return NH_FAILED;
}

bool nh_link_has_strays(void) { return nh_worker_has_strays(); }
