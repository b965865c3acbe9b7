/* products.c: aggregates that multiply their values, or join their bits. */
#include "functions/aggregator.h"

typedef struct {
    double product;
    uint64_t seen;
} running_product;

static inline void multiply(NH_UNUSED int how, void *state, const void *values, size_t slot) {
    running_product *so_far = state;
    *so_far = (running_product){(so_far->seen ? so_far->product : 1) * ((const double *)values)[slot], true};
}
static inline void add_products(void *state, const uint64_t *words) {
    running_product later;
    memcpy(&later, words, sizeof later);
    if (later.seen)
        multiply(0, state, &later.product, 0);
}
static inline nh_status product_of(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const running_product *all = state;
    return all->seen ? NH_PUT(double, out, row, all->product) : nh_put_null(call, out, row, err);
}
NH_FOLD(update_products, nh_fold_values(call, states, multiply, 0))
NH_MERGE_WORDS(products, running_product, add_products)
NH_READ(finish_products, nh_finish_states(call, states, out, err, product_of))

static nh_status bind_product(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->aggregator = (nh_aggregator){
        .update = update_products, .merge = merge_products, .finish = finish_products, .combine = combine_products};
    return nh_use_words(&binding->aggregator, sizeof(running_product), err);
}

/* The bits that were ever set, ever clear, and set an odd number of times. Any value adds to one of the first two. */
typedef struct {
    uint64_t set, clear, odd;
} seen_bits;

static inline void add_seen_bits(void *state, const uint64_t *later) {
    seen_bits *bits = state;
    *bits = (seen_bits){bits->set | later[0], bits->clear | later[1], bits->odd ^ later[2]};
}
static inline void see_bits(int layout, void *state, const void *values, size_t slot) {
    uint64_t value = (uint64_t)nh_int_load(layout, values, slot);
    add_seen_bits(state, (uint64_t[]){value, ~value, value});
}
static inline nh_status bits_of(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const seen_bits *bits = state;
    char symbol = *(const char *)call->binding->data;
    if (!bits->set && !bits->clear)
        return nh_put_null(call, out, row, err);
    return nh_put_exact(out, row, (int64_t)(symbol == '&' ? ~bits->clear : symbol == '|' ? bits->set : bits->odd));
}
NH_FOLD(update_bits, nh_fold_integers(call, states, see_bits))
NH_MERGE_WORDS(bits, seen_bits, add_seen_bits)
NH_READ(finish_bits, nh_finish_states(call, states, out, err, bits_of))

static nh_status bind_bits(nh_binding *binding, const char *symbol, nh_error *err) {
    binding->data = symbol;
    binding->aggregator =
        (nh_aggregator){.update = update_bits, .merge = merge_bits, .finish = finish_bits, .combine = combine_bits};
    return nh_use_words(&binding->aggregator, sizeof(seen_bits), err);
}
NH_BIND_RULE(bind_bit_and, bind_bits(binding, "&", err))
NH_BIND_RULE(bind_bit_or, bind_bits(binding, "|", err))
NH_BIND_RULE(bind_bit_xor, bind_bits(binding, "^", err))

static const nh_function functions[] = {
    {"product", NULL, "col double -> double", "The product.", NH_AGGREGATE, .flags = NH_IGNORES_ORDER,
     .bind = bind_product},
    {"bit_and", NULL, "col integral -> col", "The bits that all values have.", NH_AGGREGATE, .flags = NH_IGNORES_ORDER,
     .bind = bind_bit_and},
    {"bit_or", NULL, "col integral -> col", "The bits that any value has.", NH_AGGREGATE, .flags = NH_IGNORES_ORDER,
     .bind = bind_bit_or},
    {"bit_xor", NULL, "col integral -> col", "The bits that an odd number of values have.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_bit_xor},
};
NH_FAMILY(nh_product_functions, "Aggregates that multiply", functions);
