/* collect.c: aggregates that keep all of a group's values, or each distinct one, in the order they came. A value is
 * kept as an item: itself, or if it is nested, a string of its serial form. Equal items have equal bytes. */
#include "data/compare.h"
#include "data/gather.h"
#include "data/serial.h"
#include "functions/coerce.h"
#include "functions/pile.h"
#include "functions/tallied.h"

/* Items. */

static size_t item_width(const nh_type *type) { return nh_type_is_nested(type) ? sizeof(nh_string) : type->width; }
static bool has_text(const nh_type *type) { return type->layout >= NH_LAYOUT_STRING; }

/* One item for each slot of a flat or constant vector. */
static nh_status make_items(nh_arena *scratch, const nh_vector *values, bool canonical, const char **out,
                            nh_error *err) {
    const nh_type *type = values->type;
    size_t count = values->encoding == NH_CONSTANT ? 1 : values->count;
    *out = values->values;
    if (!nh_type_is_nested(type) && !(canonical && nh_type_is_float(type)))
        return NH_OK;
    char *items;
    NH_NEW(scratch, items, count * item_width(type), err);
    *out = items;
    for (size_t slot = 0; slot < count; slot++) {
        if (!nh_valid(values->validity, slot))
            continue;
        if (nh_type_is_float(type)) {
            nh_serial_write(values, slot, true, items + slot * type->width);
            continue;
        }
        size_t size = nh_serial_size(values, slot);
        char *bytes;
        NH_TRY(nh_check_string_size(size, err));
        NH_TAKE(scratch, bytes, size, err);
        nh_serial_write(values, slot, canonical, bytes);
        ((nh_string *)items)[slot] = nh_string_view(bytes, size);
    }
    return NH_OK;
}

static nh_status read_items(nh_arena *scratch, const nh_type *type, void *items, size_t count, nh_vector *out,
                            nh_error *err) {
    if (!nh_type_is_nested(type)) {
        *out = (nh_vector){.type = type, .count = count, .values = items};
        return NH_OK;
    }
    nh_slice *forms;
    NH_TAKE(scratch, forms, count, err);
    for (size_t i = 0; i < count; i++)
        forms[i] = nh_string_slice((const nh_string *)items + i);
    return nh_serial_read(scratch, type, forms, count, out, err);
}

/* A list uses only `items`, and a set all but `tallies`. */
typedef struct {
    nh_pile items;
    uint32_t *slots; /* One more than an item's number, or zero. NULL while there are few items. */
    size_t slot_count;
    nh_pile tallies; /* An int64_t for each item. */
} collection;

typedef enum { LIST, SET, TALLY } collection_kind;

/* Constants in the hot loops. */
typedef struct {
    collection_kind kind;
    size_t width;
    bool is_text;
} item_form;

static NH_ALWAYS_INLINE nh_status append_item(item_form form, collection *into, nh_arena *heap, const char *item,
                                              nh_error *err) {
    nh_string kept;
    if (form.is_text && ((const nh_string *)item)->length > NH_STRING_INLINE) {
        const nh_string *text = (const nh_string *)item;
        NH_TRY(nh_string_copy(heap, text->pointer, text->length, &kept, err));
        item = (const char *)&kept;
    }
    return nh_pile_append(&into->items, heap, form.width, item, 1, err);
}

/* Sets. */

enum { FEW_ITEMS = 8 };

static NH_ALWAYS_INLINE bool is_item(item_form form, const collection *set, size_t number, const char *item) {
    const char *kept = set->items.items + number * form.width;
    return form.is_text ? nh_string_equal((const nh_string *)kept, (const nh_string *)item)
                        : memcmp(kept, item, form.width) == 0;
}

/* The item's slot, or the free one that it would take. */
static NH_ALWAYS_INLINE uint32_t *find_slot(item_form form, const collection *set, const char *item) {
    uint64_t words[2] = {0};
    memcpy(words, item, form.width);
    uint64_t hash = form.is_text ? nh_string_hash((const nh_string *)item) : nh_hash_pair(words[0], words[1]);
    for (size_t mask = set->slot_count - 1;; hash++) {
        uint32_t *slot = &set->slots[hash & mask];
        if (*slot == 0 || is_item(form, set, *slot - 1, item))
            return slot;
    }
}

static nh_status index_items(item_form form, collection *set, nh_arena *heap, nh_error *err) {
    set->slot_count = nh_max(2 * set->slot_count, 4 * (size_t)FEW_ITEMS);
    NH_NEW(heap, set->slots, set->slot_count, err);
    for (uint32_t i = 0; i < set->items.count; i++)
        *find_slot(form, set, set->items.items + i * form.width) = i + 1;
    return NH_OK;
}

static NH_ALWAYS_INLINE nh_status add_item(item_form form, collection *into, nh_arena *heap, const char *item,
                                           int64_t tally, nh_error *err) {
    if (form.kind == LIST)
        return append_item(form, into, heap, item, err);
    uint32_t count = into->items.count, number = 0;
    if (count >= FEW_ITEMS && count >= into->slot_count / 2)
        NH_TRY(index_items(form, into, heap, err));
    if (into->slots) {
        uint32_t *slot = find_slot(form, into, item);
        *slot = *slot ? *slot : count + 1;
        number = *slot - 1;
    } else {
        while (number < count && !is_item(form, into, number, item))
            number++;
    }
    if (number == count) {
        NH_TRY(append_item(form, into, heap, item, err));
        return form.kind == TALLY ? nh_pile_append(&into->tallies, heap, sizeof tally, &tally, 1, err) : NH_OK;
    }
    if (form.kind == TALLY)
        ((int64_t *)into->tallies.items)[number] += tally;
    return NH_OK;
}

/* What a batch adds: for each row, one of the values or, if there are lists, a span of them. */
typedef struct {
    const nh_vector *values, *lists;
    const int64_t *tallies; /* NULL means one each, or if they are being removed, minus one. */
    bool removes;
    const char *items;
} additions;

static NH_ALWAYS_INLINE nh_status add_rows(item_form form, size_t count, const nh_states *states, additions from,
                                           nh_error *err) {
    size_t mask = nh_vector_mask(from.lists ? from.lists : from.values);
    for (size_t row = 0; row < count; row++) {
        nh_span span = from.lists ? ((const nh_span *)from.lists->values)[row & mask] : (nh_span){row & mask, 1};
        for (size_t i = span.offset; i < (size_t)span.offset + span.length; i++)
            if (nh_valid(from.values->validity, i))
                NH_TRY(add_item(form, nh_state_at(states, row), states->heap, from.items + i * form.width,
                                from.tallies ? from.tallies[i] : 1 - 2 * from.removes, err));
    }
    return NH_OK;
}

static nh_status add_values(collection_kind kind, const nh_call *call, const nh_states *states, additions from,
                            nh_error *err) {
    const nh_type *type = from.values->type;
    NH_TRY(make_items(call->scratch, from.values, kind != LIST, &from.items, err));
    if (has_text(type))
        return add_rows((item_form){kind, sizeof(nh_string), true}, call->count, states, from, err);
    switch (type->width) {
    case 4: return add_rows((item_form){kind, 4, false}, call->count, states, from, err);
    case 8: return add_rows((item_form){kind, 8, false}, call->count, states, from, err);
    default: return add_rows((item_form){kind, type->width, false}, call->count, states, from, err);
    }
}
NH_FOLD(update_list, add_values(LIST, call, states, (additions){.values = call->args}, err))
NH_FOLD(update_set, add_values(SET, call, states, (additions){.values = call->args}, err))
NH_FOLD(update_tallies, add_values(TALLY, call, states, (additions){.values = call->args}, err))
NH_FOLD(remove_tallies, add_values(TALLY, call, states, (additions){call->args, .removes = true}, err))
NH_FOLD(merge_list, add_values(LIST, call, states, (additions){call->args->children, .lists = call->args}, err))
NH_FOLD(merge_set, add_values(SET, call, states, (additions){call->args->children, .lists = call->args}, err))

/* Fills in the spans of `lists`, and gives their elements. */
static nh_status list_items(nh_call *call, const nh_states *states, nh_vector *lists, nh_vector *elements,
                            nh_error *err) {
    const nh_type *type = call->binding->arg_types[0];
    void *items;
    size_t count;
    NH_TRY(nh_piles_as_lists(call, states, item_width(type), lists, &items, &count, err));
    return read_items(call->scratch, type, items, count, elements, err);
}
NH_READ(read_collection, list_items(call, states, out, out->children, err))

/* Tallies serve the mode, and sets that slide. A saved state is a list of (value, tally). */

static nh_status merge_tallies(nh_call *call, const nh_states *states, nh_error *err) {
    const nh_vector *fields = call->args->children->children;
    return add_values(TALLY, call, states, (additions){&fields[0], call->args, .tallies = fields[1].values}, err);
}

static nh_status list_tallies(nh_call *call, const nh_states *states, nh_vector *lists, nh_vector fields[2],
                              nh_error *err) {
    nh_states tallies = *states;
    tallies.base += offsetof(collection, tallies);
    fields[1] = (nh_vector){.type = nh_type_of(NH_INT64)};
    NH_TRY(nh_piles_as_lists(call, &tallies, sizeof(int64_t), lists, &fields[1].values, &fields[1].count, err));
    return list_items(call, states, lists, &fields[0], err);
}

static nh_status save_tallies(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    nh_vector *pairs = out->children;
    NH_TRY(list_tallies(call, states, out, pairs->children, err));
    pairs->count = pairs->children->count;
    return NH_OK;
}

/* `sign` is 1 to give the least of tied values, and -1 for the greatest. */
static nh_status pick_mode(nh_call *call, const nh_states *states, int sign, nh_vector *out, nh_error *err) {
    nh_span *spans;
    uint32_t *picks;
    nh_vector fields[2];
    NH_TAKE(call->scratch, spans, call->count, err);
    NH_TAKE(call->scratch, picks, call->count, err);
    NH_TRY(list_tallies(call, states, &(nh_vector){.values = spans}, fields, err));
    const int64_t *tallies = fields[1].values;
    for (size_t row = 0; row < call->count; row++) {
        uint32_t best = spans[row].offset;
        for (uint32_t i = best + 1, end = best + spans[row].length; i < end; i++)
            if (tallies[i] > tallies[best] ||
                (tallies[i] == tallies[best] && sign * nh_compare_rows(fields, i, fields, best) < 0))
                best = i;
        picks[row] = spans[row].length > 0 && tallies[best] > 0 ? best : NH_NO_ROW;
    }
    return nh_vector_gather_or_null(call->scratch, fields, picks, call->count, out, err);
}
NH_READ(finish_least_mode, pick_mode(call, states, 1, out, err))
NH_READ(finish_greatest_mode, pick_mode(call, states, -1, out, err))

/* The mode's tallied form. */

typedef struct {
    nh_vector value; /* One row. */
    int64_t tally;
} run_of_value;

typedef struct {
    run_of_value best, last; /* The last may go on in the next entries. */
} mode_search;

static nh_status list_mode_entries(NH_UNUSED nh_call *call, const nh_vector *pairs, nh_vector entries[2],
                                   NH_UNUSED nh_error *err) {
    for (size_t i = 0; i < 2; i++) {
        entries[i] = pairs->children[i];
        entries[i].count = pairs->count;
    }
    return NH_OK;
}

/* Values come in ascending order. */
static bool beats(const nh_call *call, int64_t tally, int64_t earlier) {
    return tally > earlier || (tally == earlier && call->binding->aggregator.finish == finish_greatest_mode);
}

/* Copies what the search points at by way of the scratch arena, so that the heap does not grow. */
static nh_status keep_search(nh_call *call, nh_tally_reading *reading, mode_search search, nh_error *err) {
    mode_search *kept;
    NH_TRY(nh_vector_copy(call->scratch, &search.best.value, &search.best.value, err));
    NH_TRY(nh_vector_copy(call->scratch, &search.last.value, &search.last.value, err));
    nh_arena_reset(&reading->heap);
    NH_TAKE(&reading->heap, kept, 1, err);
    *kept = search;
    reading->state = kept;
    NH_TRY(nh_vector_copy(&reading->heap, &search.best.value, &kept->best.value, err));
    return nh_vector_copy(&reading->heap, &search.last.value, &kept->last.value, err);
}

static nh_status read_mode_entries(nh_call *call, nh_tally_reading *reading, const nh_vector entries[2],
                                   nh_error *err) {
    const int64_t *tallies = entries[1].values;
    mode_search search = reading->state ? *(mode_search *)reading->state : (mode_search){0};
    if (reading->state && nh_compare_rows(&search.last.value, 0, entries, 0) != 0) {
        search.best = beats(call, search.last.tally, search.best.tally) ? search.last : search.best;
        search.last.tally = 0;
    }
    size_t best = search.best.tally > 0 ? SIZE_MAX : 0, last = entries->count - 1;
    for (size_t row = 0; row < last; row++) {
        search.last.tally += tallies[row];
        if (nh_compare_rows(entries, row, entries, row + 1) == 0)
            continue;
        if (beats(call, search.last.tally, search.best.tally)) {
            best = row;
            search.best.tally = search.last.tally;
        }
        search.last.tally = 0;
    }
    search.last.tally += tallies[last];
    if (best != SIZE_MAX)
        NH_TRY(nh_vector_slice(call->scratch, entries, best, 1, &search.best.value, err));
    NH_TRY(nh_vector_slice(call->scratch, entries, last, 1, &search.last.value, err));
    return keep_search(call, reading, search, err);
}

static nh_status finish_mode_entries(nh_call *call, nh_tally_reading *reading, nh_vector *out,
                                     NH_UNUSED nh_error *err) {
    const mode_search *search = reading->state;
    *out = beats(call, search->last.tally, search->best.tally) ? search->last.value : search->best.value;
    return NH_OK;
}

const nh_tallied nh_tallied_mode = {merge_tallies, list_mode_entries, read_mode_entries, finish_mode_entries};

static nh_status finish_tallied_set(nh_call *call, const nh_states *states, nh_vector *out, nh_error *err) {
    nh_vector fields[2];
    uint32_t *picks, count = 0;
    NH_TRY(list_tallies(call, states, out, fields, err));
    NH_TAKE(call->scratch, picks, fields->count, err);
    nh_span *spans = out->values;
    for (size_t row = 0; row < call->count; row++) {
        uint32_t first = count;
        for (uint32_t i = spans[row].offset, end = i + spans[row].length; i < end; i++) {
            picks[count] = i;
            count += ((const int64_t *)fields[1].values)[i] > 0;
        }
        spans[row] = (nh_span){first, count - first};
    }
    return nh_vector_gather(call->scratch, fields, picks, count, out->children, err);
}

static nh_status bind_list(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    NH_TRY(nh_type_list(binding->arg_types[0], &binding->result, err));
    binding->aggregator = (nh_aggregator){sizeof(nh_pile), binding->result, update_list,  merge_list,
                                          read_collection, read_collection, .grows = true};
    return NH_OK;
}

static nh_status bind_set(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    static const nh_aggregator sliding = {sizeof(collection), .update = update_tallies, .finish = finish_tallied_set,
                                          .remove = remove_tallies};
    if (!nh_type_is_orderable(binding->arg_types[0]))
        return nh_fail_binding(binding, err, "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE",
                               "its values cannot be compared");
    NH_TRY(nh_type_list(binding->arg_types[0], &binding->result, err));
    binding->aggregator = (nh_aggregator){offsetof(collection, tallies),
                                          binding->result,
                                          update_set,
                                          merge_set,
                                          read_collection,
                                          read_collection,
                                          .grows = true,
                                          .sliding = &sliding};
    return NH_OK;
}

static nh_status bind_mode(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    static const nh_aggregator sliding[] = {
        {sizeof(collection), .update = update_tallies, .finish = finish_least_mode, .remove = remove_tallies},
        {sizeof(collection), .update = update_tallies, .finish = finish_greatest_mode, .remove = remove_tallies},
    };
    const nh_type *pair;
    bool greatest = false;
    NH_TRY(nh_flag_option(binding, 1, &(bool){false}, err));
    NH_TRY(nh_flag_option(binding, 2, &greatest, err));
    NH_TRY(nh_type_struct((nh_field[]){{"value", binding->result}, {"tally", nh_type_of(NH_INT64)}}, 2, &pair, err));
    binding->aggregator = (nh_aggregator){sizeof(collection), NULL,
                                          update_tallies,     merge_tallies,
                                          save_tallies,       sliding[greatest].finish,
                                          .grows = true,      .sliding = &sliding[greatest]};
    return nh_type_list(pair, &binding->aggregator.saved_type, err);
}

/* Joined text. A saved state is the text so far, and so just one more value. */

typedef struct {
    nh_pile bytes;
    bool seen;
} joined_text;

static nh_status join_texts(nh_call *call, const nh_states *states, nh_error *err) {
    nh_slice delimiter = call->binding->data ? nh_string_slice(call->binding->data) : (nh_slice){0};
    for (size_t row = 0; row < call->count; row++) {
        if (nh_arg_is_null(call, 0, row))
            continue;
        joined_text *joined = nh_state_at(states, row);
        nh_slice text = nh_arg_text(call, 0, row);
        size_t gap = joined->seen ? delimiter.size : 0;
        NH_TRY(nh_check_string_size(joined->bytes.count + gap + text.size, err));
        NH_TRY(nh_pile_append(&joined->bytes, states->heap, 1, delimiter.data, gap, err));
        NH_TRY(nh_pile_append(&joined->bytes, states->heap, 1, text.data, text.size, err));
        joined->seen = true;
    }
    return NH_OK;
}

static inline nh_status text_of(nh_call *call, const void *state, nh_vector *out, size_t row, nh_error *err) {
    const joined_text *joined = state;
    nh_pile bytes = joined->bytes;
    if (!joined->seen)
        return nh_put_null(call, out, row, err);
    return NH_PUT(nh_string, out, row, bytes.count > 0 ? nh_string_view(bytes.items, bytes.count) : (nh_string){0});
}
NH_READ(read_texts, nh_finish_states(call, states, out, err, text_of))

static nh_status bind_listagg(NH_UNUSED nh_arena *arena, nh_binding *binding, nh_error *err) {
    binding->result = nh_type_of(binding->arg_types[0]->kind == NH_BINARY ? NH_BINARY : NH_STRING);
    for (size_t arg = 0; arg < binding->arg_count; arg++) {
        if (!nh_casts_implicitly(binding->arg_types[arg], binding->result))
            return nh_fail_arg_type(binding, arg, "a string or binary", err);
        binding->arg_types[arg] = binding->result;
    }
    const nh_vector *delimiter = NULL;
    NH_TRY(nh_constant_option(binding, 1, &delimiter, err));
    binding->data = delimiter && !nh_vector_is_null(delimiter, 0) ? delimiter->values : NULL;
    binding->aggregator = (nh_aggregator){sizeof(joined_text), binding->result, join_texts,   join_texts,
                                          read_texts,          read_texts,      .grows = true};
    return NH_OK;
}

static const nh_function functions[] = {
    {"collect_list", "array_agg", "col any -> array", "The values that are not null, in input order.", NH_AGGREGATE,
     .bind = bind_list},
    {"collect_set", NULL, "col any -> array", "The distinct values that are not null.", NH_AGGREGATE, .bind = bind_set},
    {"listagg", "string_agg", "col any, 'delimiter any? -> string",
     "The values that are not null, joined in input order.", NH_AGGREGATE, .bind = bind_listagg},
    {"mode", NULL, "col orderable, deterministic boolean?, greatest boolean? -> col",
     "The most frequent value; of several, the least, or the greatest if asked.", NH_AGGREGATE,
     .flags = NH_IGNORES_ORDER, .bind = bind_mode},
};
NH_FAMILY(nh_collect_functions, "Aggregates that collect", functions);
