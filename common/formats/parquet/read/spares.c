/* spares.c: see spares.h. Spare buffers are charged to no budget, and hold at most 32 MiB. */
#include "formats/parquet/read/spares.h"
#include <pthread.h>

enum { LEAST_SPARE_BYTES = 64 << 10, MOST_BYTES = 32 << 20, MOST_SPARES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static nh_bytes spares[MOST_SPARES]; /* Oldest first. */
static size_t spare_count, spare_bytes;

static nh_bytes remove_spare(size_t index) {
    nh_bytes spare = spares[index];
    memmove(&spares[index], &spares[index + 1], (--spare_count - index) * sizeof *spares);
    spare_bytes -= spare.capacity;
    return spare;
}

void nh_pq_buffer_release(nh_bytes *buffer) {
    if (buffer->capacity < LEAST_SPARE_BYTES || buffer->capacity > MOST_BYTES / 4) {
        nh_bytes_free(buffer);
        return;
    }
    nh_recharge(buffer->data, NULL);
    pthread_mutex_lock(&lock);
    while (spare_count == MOST_SPARES || spare_bytes + buffer->capacity > MOST_BYTES)
        nh_free(remove_spare(0).data);
    spares[spare_count++] = *buffer;
    spare_bytes += buffer->capacity;
    pthread_mutex_unlock(&lock);
    *buffer = (nh_bytes){.budget = buffer->budget};
}

/* The newest that is large enough, and no more than twice that. */
static void take_spare(nh_bytes *buffer, size_t size) {
    pthread_mutex_lock(&lock);
    for (size_t i = spare_count; i-- > 0 && !buffer->data;) {
        if (spares[i].capacity > size && spares[i].capacity / 2 <= size) {
            nh_bytes spare = remove_spare(i);
            *buffer = (nh_bytes){.data = spare.data, .capacity = spare.capacity, .budget = buffer->budget};
            nh_recharge(buffer->data, buffer->budget);
        }
    }
    pthread_mutex_unlock(&lock);
}

nh_status nh_pq_buffer_fit(nh_bytes *buffer, size_t size, nh_error *err) {
    buffer->size = 0;
    if (size < buffer->capacity)
        return NH_OK;
    nh_pq_buffer_release(buffer);
    if (size >= LEAST_SPARE_BYTES / 2)
        take_spare(buffer, size);
    /* The next page is likely to be of nearly the same size. */
    return buffer->data ? NH_OK : nh_check_allocated(nh_bytes_reserve(buffer, size + size / 32), err);
}
