/* loops.h: what the macros of functions.h expand to; not for direct use. The macros only spell out a function's fields.
 * The logic is in the inline functions, where every position is a constant, so that a loop's state sits in registers.
 */
#pragma once
#include "text.h"

/* clang-format off */
typedef struct { bool present; nh_str value; } nh_maybe_str;
typedef struct { bool present; int64_t value; } nh_maybe_int64;
typedef struct { bool present; double value; } nh_maybe_double;
typedef struct { bool present; bool value; } nh_maybe_bool;
/* clang-format on */

#define NH_RARELY(condition) __builtin_expect(!!(condition), 0)

/* The loop's own copy of the batch, which no store to an output can alias. */
typedef struct {
    nh_native_batch *batch;
    const nh_native *function;
    const void *inputs[NH_NATIVE_MAX_FIELDS];
    void *outputs[NH_NATIVE_MAX_FIELDS];
    nh_str texts[NH_NATIVE_MAX_FIELDS]; /* The row's input strings; NULL data for other inputs. */
    size_t row, first_emitted, emitted, capacity;
    void *state;
    bool failed, printed;
} nh_loop;

NH_INLINE void nh_loop_find_outputs(nh_loop *loop) {
    _Pragma("GCC unroll 12") for (size_t i = 0; i < NH_NATIVE_MAX_FIELDS; i++) {
        loop->outputs[i] = loop->batch->outputs[i];
    }
    loop->capacity = loop->batch->capacity;
}

NH_INLINE bool nh_loop_bit(const uint64_t *bits, size_t row) { return !bits || (bits[row / 64] >> row % 64 & 1); }

/* Calls `step` for each wanted row. */
NH_INLINE bool nh_loop_run(nh_native_batch *batch, const nh_native *function, void (*step)(nh_loop *)) {
    nh_loop loop = {.batch = batch, .function = function};
    _Pragma("GCC unroll 12") for (size_t i = 0; i < NH_NATIVE_MAX_FIELDS; i++) { loop.inputs[i] = batch->inputs[i]; }
    nh_loop_find_outputs(&loop);
    const nh_native_batch fixed = *batch;
    for (; loop.row < fixed.count && !loop.failed; loop.row++) {
        loop.first_emitted = loop.emitted;
        loop.printed = false;
        if (function->kind == NH_NATIVE_REDUCE)
            loop.state = fixed.states + fixed.groups[loop.row] * fixed.stride;
        if (function->kind == NH_NATIVE_FILTER)
            fixed.answers[loop.row] = false;
        if (nh_loop_bit(fixed.wanted, loop.row))
            step(&loop);
        if (function->kind == NH_NATIVE_MAP || function->kind == NH_NATIVE_FLAT_MAP) {
            fixed.spans[2 * loop.row] = (uint32_t)loop.first_emitted;
            fixed.spans[2 * loop.row + 1] = (uint32_t)(loop.emitted - loop.first_emitted);
        }
    }
    return !loop.failed;
}

NH_INLINE bool nh_loop_first_print(nh_loop *loop) {
    bool first = !loop->printed;
    loop->printed = true;
    return first;
}

NH_INLINE nh_str nh_loop_printed(nh_loop *loop, nh_str text) {
    loop->failed |= !text.data;
    return text.data ? text : (nh_str){"", 0};
}

/* Whether one more row may be emitted; makes room for it. */
NH_INLINE bool nh_loop_may_emit(nh_loop *loop) {
    if (loop->function->kind != NH_NATIVE_FLAT_MAP) {
        if (loop->emitted == loop->first_emitted)
            return true;
        loop->batch->fail(loop->batch, "it emitted twice for one row, which only a flat map may do");
        loop->failed = true;
        return false;
    }
    if (NH_RARELY(loop->emitted == loop->capacity)) {
        if (loop->failed || !loop->batch->grow(loop->batch)) {
            loop->failed = true;
            return false;
        }
        nh_loop_find_outputs(loop);
    }
    return true;
}

/* Strings */

NH_INLINE uint64_t nh_loop_word(const char *bytes) {
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

NH_INLINE nh_str nh_load_str(nh_loop *loop, size_t i) {
    const nh_native_view *view = (const nh_native_view *)loop->inputs[i] + loop->row;
    size_t size = (uint32_t)view->head;
    const char *data = size <= NH_NATIVE_INLINE_BYTES ? (const char *)view + 4 : (const char *)(uintptr_t)view->tail;
    return loop->texts[i] = (nh_str){data, size};
}

/* Whether the text is whole characters of one of the row's inputs, which makes it valid, lasting and padded. */
NH_INLINE bool nh_loop_can_borrow(const nh_loop *loop, nh_str text) {
    bool inside = false;
    _Pragma("GCC unroll 12") for (size_t i = 0; i < NH_NATIVE_MAX_FIELDS; i++) {
        if (i < loop->function->input_count && loop->function->inputs[i].type == NH_NATIVE_STR) {
            size_t offset = (uintptr_t)text.data - (uintptr_t)loop->texts[i].data;
            inside |= offset < loop->texts[i].size && text.size <= loop->texts[i].size - offset;
        }
    }
    return inside && (signed char)text.data[0] >= -0x40 && (signed char)text.data[text.size] >= -0x40;
}

NH_INLINE void nh_store_str(nh_loop *loop, size_t i, nh_str text) {
    /* For each length, the bytes of a view that hold text. The last is for every text that stays where it is. */
    static const nh_native_view masks[NH_NATIVE_INLINE_BYTES + 1] = {
        {0, 0},
        {0xffULL << 32, 0},
        {0xffffULL << 32, 0},
        {0xffffffULL << 32, 0},
        {~0ULL << 32, 0},
        {~0ULL << 32, ~0ULL >> 56},
        {~0ULL << 32, ~0ULL >> 48},
        {~0ULL << 32, ~0ULL >> 40},
        {~0ULL << 32, ~0ULL >> 32},
        {~0ULL << 32, ~0ULL >> 24},
        {~0ULL << 32, ~0ULL >> 16},
        {~0ULL << 32, ~0ULL >> 8},
        {~0ULL << 32, ~0ULL},
    };
    nh_native_view *out = (nh_native_view *)loop->outputs[i] + loop->emitted;
    if (NH_RARELY(!nh_loop_can_borrow(loop, text))) {
        loop->failed = loop->failed || !loop->batch->copy(loop->batch, text, out);
        return;
    }
    /* Hides where the pointer came from, or the compiler would warn of reading past a buffer that never gets here. */
    __asm__("" : "+r"(text.data));
    bool is_long = text.size > NH_NATIVE_INLINE_BYTES;
    const nh_native_view *mask = &masks[is_long ? NH_NATIVE_INLINE_BYTES : text.size];
    uint64_t tail = nh_loop_word(text.data + 4) & mask->tail;
    out->head = text.size | (nh_loop_word(text.data) << 32 & mask->head);
    out->tail = tail ^ ((tail ^ (uintptr_t)text.data) & (0 - (uint64_t)is_long)); /* No branch to mispredict. */
}

NH_INLINE void nh_keep_str(nh_loop *loop, nh_str *kept, nh_native_room *room, nh_str text) {
    if (text.data == kept->data && text.size == kept->size)
        return;
    if (loop->batch->keep(loop->batch, text, room))
        *kept = (nh_str){room->current, text.size};
    else
        loop->failed = true;
}

/* Each type has a load from an input, a store to an output, and a keep into a reducer's state. */

#define NH_DEFINE_SCALAR(tag, type)                                                                                    \
    NH_INLINE type nh_load_##tag(nh_loop *loop, size_t i) { return ((const type *)loop->inputs[i])[loop->row]; }       \
    NH_INLINE void nh_store_##tag(nh_loop *loop, size_t i, type value) {                                               \
        ((type *)loop->outputs[i])[loop->emitted] = value;                                                             \
    }                                                                                                                  \
    NH_INLINE void nh_keep_##tag(nh_loop *loop, type *kept, nh_native_room *room, type value) {                        \
        (void)loop, (void)room, *kept = value;                                                                         \
    }
NH_DEFINE_SCALAR(int64, int64_t)
NH_DEFINE_SCALAR(double, double)
NH_DEFINE_SCALAR(boolean, bool)

#define NH_DEFINE_MAYBE(tag, type)                                                                                     \
    NH_INLINE type nh_load_maybe_##tag(nh_loop *loop, size_t i) {                                                      \
        bool present = nh_loop_bit(loop->batch->input_validity[i], loop->row);                                         \
        return present ? (type){true, nh_load_##tag(loop, i)} : (type){0};                                             \
    }                                                                                                                  \
    NH_INLINE void nh_store_maybe_##tag(nh_loop *loop, size_t i, type maybe) {                                         \
        loop->batch->output_present[i][loop->emitted] = maybe.present;                                                 \
        nh_store_##tag(loop, i, maybe.present ? maybe.value : (type){0}.value);                                        \
    }                                                                                                                  \
    NH_INLINE void nh_keep_maybe_##tag(nh_loop *loop, type *kept, nh_native_room *room, type maybe) {                  \
        kept->present = maybe.present;                                                                                 \
        nh_keep_##tag(loop, &kept->value, room, maybe.present ? maybe.value : (type){0}.value);                        \
    }
NH_DEFINE_MAYBE(str, nh_maybe_str)
NH_DEFINE_MAYBE(int64, nh_maybe_int64)
NH_DEFINE_MAYBE(double, nh_maybe_double)
NH_DEFINE_MAYBE(boolean, nh_maybe_bool)

/* Pasted before a declaration, these split it into: C type, tag, ABI type, whether it is nullable, and then its name.
 */
#define NH_TYPE_nh_str nh_str, str, NH_NATIVE_STR, false,
#define NH_TYPE_int64_t int64_t, int64, NH_NATIVE_INT64, false,
#define NH_TYPE_double double, double, NH_NATIVE_DOUBLE, false,
#define NH_TYPE_bool bool, boolean, NH_NATIVE_BOOL, false,
#define NH_TYPE__Bool NH_TYPE_bool
#define NH_TYPE_nh_maybe_str nh_maybe_str, maybe_str, NH_NATIVE_STR, true,
#define NH_TYPE_nh_maybe_int64 nh_maybe_int64, maybe_int64, NH_NATIVE_INT64, true,
#define NH_TYPE_nh_maybe_double nh_maybe_double, maybe_double, NH_NATIVE_DOUBLE, true,
#define NH_TYPE_nh_maybe_bool nh_maybe_bool, maybe_boolean, NH_NATIVE_BOOL, true,
/* The compiler's complaint about these unknown types is the advice. */
#define NH_TYPE_int please_use_int64_t, int64, NH_NATIVE_INT64, false,
#define NH_TYPE_long NH_TYPE_int
#define NH_TYPE_size_t NH_TYPE_int
#define NH_TYPE_float please_use_double, double, NH_NATIVE_DOUBLE, false,

/* NH_EACH(f, (declarations)) expands f(position, type, tag, abi, nullable, name) for each. */
#define NH_UNWRAP(...) __VA_ARGS__
#define NH_APPLY(f, ...) f(__VA_ARGS__)
#define NH_EACH_1(f, i, field) NH_APPLY(f, i, NH_TYPE_##field)
#define NH_EACH_2(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_1(f, i + 1, __VA_ARGS__)
#define NH_EACH_3(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_2(f, i + 1, __VA_ARGS__)
#define NH_EACH_4(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_3(f, i + 1, __VA_ARGS__)
#define NH_EACH_5(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_4(f, i + 1, __VA_ARGS__)
#define NH_EACH_6(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_5(f, i + 1, __VA_ARGS__)
#define NH_EACH_7(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_6(f, i + 1, __VA_ARGS__)
#define NH_EACH_8(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_7(f, i + 1, __VA_ARGS__)
#define NH_EACH_9(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_8(f, i + 1, __VA_ARGS__)
#define NH_EACH_10(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_9(f, i + 1, __VA_ARGS__)
#define NH_EACH_11(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_10(f, i + 1, __VA_ARGS__)
#define NH_EACH_12(f, i, field, ...) NH_EACH_1(f, i, field) NH_EACH_11(f, i + 1, __VA_ARGS__)
#define NH_EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) NH_EACH_##count
#define NH_EACH_OF(f, ...) NH_EACH_PICK(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, 0, __VA_ARGS__)
#define NH_EACH(f, fields) NH_EACH_OF(f, NH_UNWRAP fields)

#define NH_FIELD(i, type, tag, abi, nullable, name) {#name, abi, nullable},
#define NH_MEMBER(i, type, tag, abi, nullable, name) type name;
#define NH_ROOM(i, type, tag, abi, nullable, name) __extension__ nh_native_room name[abi == NH_NATIVE_STR];
#define NH_PARAMETER(i, type, tag, abi, nullable, name) , type name
#define NH_LOAD(i, type, tag, abi, nullable, name) , nh_load_##tag(nh_this, i)
#define NH_LOAD_MEMBER(i, type, tag, abi, nullable, name) nh_load_##tag(nh_this, i),
#define NH_STORE(i, type, tag, abi, nullable, name) nh_store_##tag(nh_this, i, name);
#define NH_KEEP(i, type, tag, abi, nullable, name)                                                                     \
    nh_keep_##tag(nh_this, &nh_state->row.name, nh_state->rooms.name, name);
#define NH_KEEP_LOADED(i, type, tag, abi, nullable, name)                                                              \
    nh_keep_##tag(nh_this, &nh_state->row.name, nh_state->rooms.name, nh_load_##tag(nh_this, i));
#define NH_STORE_KEPT(i, type, tag, abi, nullable, name) nh_store_##tag(nh_this, i, nh_state->row.name);

#define NH_UNUSED_PARAMETER __attribute__((unused))
#define NH_FIELDS(role, array) .role##s = array, .role##_count = sizeof array / sizeof *array

/* A body gets its loop, a pointer whose type tells nh_raise what to return, and its inputs. */
#define NH_BODY(id, result, ...)                                                                                       \
    NH_INLINE result nh_body_##id(nh_loop *nh_this NH_UNUSED_PARAMETER,                                                \
                                  result (*nh_result_type)(void) NH_UNUSED_PARAMETER __VA_ARGS__)
#define NH_EMIT_PARAMETER(outputs) , void (*nh_emitter)(nh_loop * NH_EACH(NH_PARAMETER, outputs)) NH_UNUSED_PARAMETER

/* Defines the loop over nh_step_ID and the exported description. The loop reads a private copy of the description,
 * because the compiler may not assume the contents of an exported one. */
#define NH_DEFINE_NATIVE(id, input_list, ...)                                                                          \
    static bool nh_run_##id(nh_native_batch *nh_batch);                                                                \
    static const nh_native_field nh_inputs_##id[] = {NH_EACH(NH_FIELD, input_list)};                                   \
    static const nh_native nh_shape_##id = {NH_FIELDS(input, nh_inputs_##id), __VA_ARGS__};                            \
    __attribute__((visibility("default"))) const nh_native nh_native_function_##id = {                                 \
        .version = NH_NATIVE_VERSION, .name = #id, .run = nh_run_##id, NH_FIELDS(input, nh_inputs_##id), __VA_ARGS__}; \
    static const nh_native *const id = &nh_native_function_##id;                                                       \
    static bool nh_run_##id(nh_native_batch *nh_batch) { return nh_loop_run(nh_batch, &nh_shape_##id, nh_step_##id); }

#define NH_DEFINE_FILTER(id, input_list)                                                                               \
    NH_BODY(id, bool, NH_EACH(NH_PARAMETER, input_list));                                                              \
    NH_INLINE void nh_step_##id(nh_loop *nh_this) {                                                                    \
        nh_this->batch->answers[nh_this->row] = nh_body_##id(nh_this, NULL NH_EACH(NH_LOAD, input_list));              \
    }                                                                                                                  \
    NH_DEFINE_NATIVE(id, input_list, .kind = NH_NATIVE_FILTER)                                                         \
    NH_BODY(id, bool, NH_EACH(NH_PARAMETER, input_list))

#define NH_DEFINE_EMITTER(id, its_kind, input_list, output_list)                                                       \
    NH_BODY(id, void, NH_EMIT_PARAMETER(output_list) NH_EACH(NH_PARAMETER, input_list));                               \
    NH_INLINE void nh_emit_##id(nh_loop *nh_this NH_EACH(NH_PARAMETER, output_list)) {                                 \
        if (nh_loop_may_emit(nh_this)) {                                                                               \
            NH_EACH(NH_STORE, output_list)                                                                             \
            nh_this->emitted++;                                                                                        \
        }                                                                                                              \
    }                                                                                                                  \
    NH_INLINE void nh_step_##id(nh_loop *nh_this) {                                                                    \
        nh_body_##id(nh_this, NULL, nh_emit_##id NH_EACH(NH_LOAD, input_list));                                        \
    }                                                                                                                  \
    static const nh_native_field nh_outputs_##id[] = {NH_EACH(NH_FIELD, output_list)};                                 \
    NH_DEFINE_NATIVE(id, input_list, .kind = its_kind, NH_FIELDS(output, nh_outputs_##id))                             \
    NH_BODY(id, void, NH_EMIT_PARAMETER(output_list) NH_EACH(NH_PARAMETER, input_list))

#define NH_DEFINE_STATE(id, values)                                                                                    \
    typedef struct {                                                                                                   \
        NH_EACH(NH_MEMBER, values)                                                                                     \
    } nh_row_##id;                                                                                                     \
    typedef struct {                                                                                                   \
        nh_row_##id row;                                                                                               \
        struct {                                                                                                       \
            NH_EACH(NH_ROOM, values)                                                                                   \
        } rooms;                                                                                                       \
        bool filled;                                                                                                   \
    } nh_state_##id;                                                                                                   \
    NH_INLINE void nh_unload_##id(nh_loop *nh_this) {                                                                  \
        const nh_state_##id *nh_state = nh_this->state;                                                                \
        nh_this->batch->answers[nh_this->row] = nh_state->filled;                                                      \
        NH_EACH(NH_STORE_KEPT, values)                                                                                 \
        nh_this->emitted++;                                                                                            \
    }                                                                                                                  \
    static bool nh_save_##id(nh_native_batch *nh_batch) {                                                              \
        static const nh_native nh_shape = {.kind = NH_NATIVE_REDUCE};                                                  \
        return nh_loop_run(nh_batch, &nh_shape, nh_unload_##id);                                                       \
    }

#define NH_DEFINE_REDUCER(id, values)                                                                                  \
    NH_DEFINE_STATE(id, values)                                                                                        \
    NH_BODY(id, void, NH_EMIT_PARAMETER(values), nh_row_##id a, nh_row_##id b);                                        \
    NH_INLINE void nh_emit_##id(nh_loop *nh_this NH_EACH(NH_PARAMETER, values)) {                                      \
        nh_state_##id *nh_state = nh_this->state;                                                                      \
        if (nh_loop_may_emit(nh_this)) {                                                                               \
            NH_EACH(NH_KEEP, values)                                                                                   \
            nh_this->emitted++;                                                                                        \
        }                                                                                                              \
    }                                                                                                                  \
    NH_INLINE void nh_step_##id(nh_loop *nh_this) {                                                                    \
        nh_state_##id *nh_state = nh_this->state;                                                                      \
        if (NH_RARELY(!nh_state->filled)) {                                                                            \
            NH_EACH(NH_KEEP_LOADED, values)                                                                            \
            nh_state->filled = true;                                                                                   \
            return;                                                                                                    \
        }                                                                                                              \
        nh_body_##id(nh_this, NULL, nh_emit_##id, nh_state->row, (nh_row_##id){NH_EACH(NH_LOAD_MEMBER, values)});      \
    }                                                                                                                  \
    NH_DEFINE_NATIVE(id, values, .kind = NH_NATIVE_REDUCE, NH_FIELDS(output, nh_inputs_##id), .save = nh_save_##id,    \
                     .state_bytes = sizeof(nh_state_##id))                                                             \
    NH_BODY(id, void, NH_EMIT_PARAMETER(values), nh_row_##id a NH_UNUSED_PARAMETER, nh_row_##id b NH_UNUSED_PARAMETER)
