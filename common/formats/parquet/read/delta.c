/* delta.c: see delta.h. Sums wrap around, as the format asks. */
#include "formats/parquet/read/delta.h"
#include "data/vector.h"
#include "formats/parquet/read/runs.h"

enum { STEP = 256 };

nh_pq_deltas nh_pq_deltas_of(nh_slice bytes) {
    nh_pq_deltas self = {.in = nh_pq_input_of(bytes)};
    uint64_t block_length = nh_pq_get_varint(&self.in);
    self.miniblocks = nh_pq_get_varint(&self.in);
    self.left = nh_pq_get_varint(&self.in);
    self.last = (uint64_t)nh_pq_get_zigzag(&self.in);
    if (nh_pq_expect(&self.in, block_length <= INT32_MAX && self.miniblocks > 0))
        self.miniblock_length = block_length / self.miniblocks;
    nh_pq_expect(&self.in, self.miniblock_length > 0 && self.miniblock_length % 8 == 0);
    return self;
}

/* The last one may lack its padding. */
static bool start_miniblock(nh_pq_deltas *self) {
    if (self->widths.size == 0) {
        self->least_delta = (uint64_t)nh_pq_get_zigzag(&self->in);
        self->widths = nh_pq_get_bytes(&self->in, self->miniblocks);
    }
    if (self->in.failed)
        return false;
    self->width = (uint8_t)*self->widths.data++;
    self->widths.size--;
    self->index = 0;
    self->packed_left = nh_min(self->miniblock_length, self->left);
    size_t size = nh_min(self->miniblock_length / 8 * self->width, nh_pq_bytes_left(&self->in));
    self->packed = nh_pq_get_bytes(&self->in, size).data;
    return nh_pq_expect(&self->in, self->width <= 64 && self->packed_left * self->width <= size * 8);
}

nh_slice nh_pq_deltas_rest(nh_pq_deltas deltas) {
    deltas.left -= deltas.left > 0;
    while (deltas.left > 0 && start_miniblock(&deltas))
        deltas.left -= deltas.packed_left;
    return nh_pq_get_bytes(&deltas.in, nh_pq_bytes_left(&deltas.in));
}

static NH_ALWAYS_INLINE void add_up(nh_layout layout, nh_pq_deltas *self, size_t first, size_t count, void *out) {
    uint64_t last = self->last, least = self->least_delta;
    if (self->width <= 32) {
        uint32_t deltas[STEP + NH_PQ_SLACK];
        nh_pq_unpack(self->packed, self->index, count, self->width, deltas);
        for (size_t i = 0; i < count; i++)
            nh_int_store(layout, out, first + i, (int64_t)(last += least + deltas[i]));
    } else {
        for (size_t i = 0; i < count; i++) {
            last += least + nh_pq_packed_at(self->packed, self->index + i, self->width);
            nh_int_store(layout, out, first + i, (int64_t)last);
        }
    }
    self->last = last;
}

nh_status nh_pq_deltas_take(nh_pq_deltas *deltas, size_t count, size_t width, void *out, nh_error *err) {
    size_t done = 0;
    if (nh_pq_expect(&deltas->in, count <= deltas->left) && count > 0 && !deltas->has_started) {
        nh_int_store(width == 4 ? NH_LAYOUT_I32 : NH_LAYOUT_I64, out, done++, (int64_t)deltas->last);
        deltas->has_started = true;
        deltas->left--;
    }
    while (done < count && !deltas->in.failed && (deltas->packed_left > 0 || start_miniblock(deltas))) {
        size_t step = nh_min(nh_min(deltas->packed_left, count - done), STEP);
        if (width == 4)
            add_up(NH_LAYOUT_I32, deltas, done, step, out);
        else
            add_up(NH_LAYOUT_I64, deltas, done, step, out);
        deltas->index += step;
        deltas->packed_left -= step;
        deltas->left -= step;
        done += step;
    }
    return nh_pq_require(!deltas->in.failed, "a page of differences is malformed", err);
}
