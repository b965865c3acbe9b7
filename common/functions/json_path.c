/* json_path.c: takes parts out of JSON text without a schema. Text that is not JSON gives null. */
#include "data/json_write.h"
#include "data/parse.h"
#include "functions/documents.h"

typedef enum { STEP_KEY, STEP_INDEX, STEP_EACH } step_kind;
typedef struct {
    step_kind kind;
    nh_slice key;
    int64_t index;
} path_step;

typedef struct {
    nh_json_tape tape;
    nh_bytes text;
    /* The path that was used last. */
    const nh_string *path;
    path_step *steps;
    size_t step_count;
    bool is_valid;
} extractor;

static void free_extractor(void *state) {
    extractor *self = state;
    nh_json_tape_free(&self->tape);
    nh_bytes_free(&self->text);
}

static nh_status prepare_extractor(nh_call *call, nh_arena *arena, nh_error *err) {
    extractor *self;
    NH_NEW(arena, self, 1, err);
    self->tape =
        (nh_json_tape){.budget = arena->budget, .leniency = NH_JSON_SINGLE_QUOTES | NH_JSON_CONTROL_CHARACTERS};
    self->text.budget = arena->budget;
    call->state = self;
    return nh_arena_defer(arena, free_extractor, self, err);
}
NH_BIND_RULE(bind_extractor, (binding->prepare = prepare_extractor, NH_OK))

static nh_status scan_row(const nh_call *call, size_t row, uint32_t *root, nh_error *err) {
    extractor *self = call->state;
    nh_slice text = nh_arg_text(call, 0, row);
    self->tape.count = 0;
    self->text.size = 0;
    return nh_json_scan(&self->tape, &text, root, err);
}

/* Makes a value the result: a string as what it stands for, and anything else as JSON. */
static nh_status put_value(nh_call *call, nh_vector *out, size_t row, uint32_t token, nh_error *err) {
    extractor *self = call->state;
    if (self->tape.tokens[token].kind > NH_JSON_STRING || nh_json_is(&self->tape, token, NH_JSON_REAL)) {
        nh_json_put_token(&self->text, &self->tape, token);
        return nh_put_bytes(call, out, row, &self->text, err);
    }
    nh_slice text;
    NH_TRY(nh_json_text(call->scratch, &self->tape.tokens[token], &text, err));
    return NH_PUT(nh_string, out, row, nh_string_view(text.data, text.size));
}

/* Paths: $ and then any of .key, ['key'], [index] and [*]. */

static bool accept(nh_slice *rest, const char *text) {
    size_t size = strlen(text);
    if (rest->size < size || memcmp(rest->data, text, size) != 0)
        return false;
    *rest = (nh_slice){rest->data + size, rest->size - size};
    return true;
}

static nh_slice take_until(nh_slice *rest, const char *stops) {
    nh_slice taken = {rest->data, 0};
    while (taken.size < rest->size && !strchr(stops, rest->data[taken.size]))
        taken.size++;
    *rest = (nh_slice){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

/* Spark reads .* and ['*'] too, but they match nothing. */
static bool parse_step(nh_slice *rest, path_step *out) {
    *out = (path_step){.kind = STEP_EACH};
    if (accept(rest, "[*]"))
        return true;
    bool has_dot = accept(rest, ".");
    if (has_dot || accept(rest, "['")) {
        *out = (path_step){.kind = STEP_KEY, .key = take_until(rest, has_dot ? ".[" : "'?")};
        return out->key.size > 0 && nh_slice_compare(out->key, nh_slice_of("*")) != 0 &&
               (has_dot || accept(rest, "']"));
    }
    out->kind = STEP_INDEX;
    return accept(rest, "[") && nh_parse_int64(take_until(rest, "+-]"), &out->index) && accept(rest, "]");
}

static nh_status use_path(nh_call *call, const nh_string *path, nh_error *err) {
    extractor *self = call->state;
    if (self->path && nh_string_equal(self->path, path))
        return NH_OK;
    nh_slice rest = nh_string_slice(path);
    self->path = path;
    self->steps = NULL;
    self->step_count = 0;
    self->is_valid = accept(&rest, "$");
    for (path_step step; self->is_valid && rest.size > 0 && (self->is_valid = parse_step(&rest, &step));)
        NH_PUSH(call->scratch, self->steps, self->step_count, step, err);
    return NH_OK;
}

/* How matches are written, as in Hive: alone, among others, or with their own arrays spliced in. */
typedef enum { ALONE, LISTED, SPLICED } match_style;

typedef struct {
    extractor *state;
    nh_arena *scratch;
    nh_error *err;
    uint32_t lone_match; /* It is not written, so that a string need not be copied. */
} path_walk;

static nh_status follow(path_walk *walk, uint32_t token, size_t step, match_style style, bool *found);

static bool is_each(const extractor *self, size_t step) {
    return step < self->step_count && self->steps[step].kind == STEP_EACH;
}

static void start_item(nh_bytes *text) {
    nh_bytes_append(text, ",", text->size > 0 && text->data[text->size - 1] != '[');
}

static nh_status follow_elements(path_walk *walk, uint32_t array, size_t step, match_style style, size_t *matches) {
    const nh_json_token *tape = walk->state->tape.tokens;
    *matches = 0;
    for (uint32_t item = array + 1; item < tape[array].end; item = tape[item].end) {
        bool found;
        NH_TRY(follow(walk, item, step, style, &found));
        *matches += found;
    }
    return NH_OK;
}

/* [*] lists its matches in brackets, which the outermost one drops around a single match. [*][*] flattens. */
static nh_status follow_each(path_walk *walk, uint32_t array, size_t step, match_style style, bool *found) {
    nh_bytes *text = &walk->state->text;
    bool is_double = is_each(walk->state, step + 1);
    size_t before = text->size, matches;
    start_item(text);
    size_t bracket = text->size;
    nh_bytes_put(text, "[");
    NH_TRY(
        follow_elements(walk, array, step + 1 + is_double, is_double || style == SPLICED ? SPLICED : LISTED, &matches));
    NH_TRY(nh_bytes_check(text, walk->err));
    *found = matches > 0;
    if (is_double || style == LISTED || matches > 1)
        nh_bytes_put(text, "]");
    else if (matches == 1)
        memmove(text->data + bracket, text->data + bracket + 1, --text->size - bracket);
    else
        text->size = before;
    return NH_OK;
}

static nh_status follow_key(path_walk *walk, uint32_t object, size_t step, match_style style, bool *found) {
    const nh_json_tape *tape = &walk->state->tape;
    for (uint32_t key = object + 1; !*found; key = tape->tokens[key + 1].end) {
        NH_TRY(nh_json_find_key(walk->scratch, tape, object, walk->state->steps[step].key, &key, walk->err));
        if (key == tape->tokens[object].end)
            break;
        if (!nh_json_is(tape, key + 1, NH_JSON_NULL))
            NH_TRY(follow(walk, key + 1, step + 1, style, found));
    }
    return NH_OK;
}

static nh_status arrive(path_walk *walk, uint32_t token, match_style style, bool *found) {
    extractor *self = walk->state;
    size_t matches = 1;
    if (style == ALONE) {
        walk->lone_match = token;
    } else if (style == SPLICED && nh_json_is(&self->tape, token, NH_JSON_ARRAY)) {
        NH_TRY(follow_elements(walk, token, self->step_count, style, &matches));
    } else {
        start_item(&self->text);
        nh_json_put_token(&self->text, &self->tape, token);
    }
    *found = matches > 0;
    return NH_OK;
}

static nh_status follow(path_walk *walk, uint32_t token, size_t step, match_style style, bool *found) {
    extractor *self = walk->state;
    const nh_json_token *tape = self->tape.tokens;
    *found = false;
    if (step == self->step_count)
        return arrive(walk, token, style, found);
    const path_step *next = &self->steps[step];
    if (tape[token].kind != (next->kind == STEP_KEY ? NH_JSON_OBJECT : NH_JSON_ARRAY))
        return NH_OK;
    if (next->kind != STEP_INDEX)
        return (next->kind == STEP_KEY ? follow_key : follow_each)(walk, token, step, style, found);
    if (next->index >= tape[token].size)
        return NH_OK;
    uint32_t item = token + 1;
    for (int64_t i = 0; i < next->index; i++)
        item = tape[item].end;
    return follow(walk, item, step + 1, is_each(self, step + 1) ? LISTED : style, found);
}

static inline nh_status path_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    extractor *self = call->state;
    path_walk walk = {self, call->scratch, err, NH_JSON_ABSENT};
    uint32_t root;
    bool found = false;
    NH_TRY(use_path(call, nh_arg_string(call, 1, row), err));
    NH_TRY(scan_row(call, row, &root, err));
    if (self->is_valid && root < NH_JSON_MALFORMED)
        NH_TRY(follow(&walk, root, 0, ALONE, &found));
    if (!found)
        return nh_put_null(call, out, row, err);
    return walk.lone_match == NH_JSON_ABSENT ? nh_put_bytes(call, out, row, &self->text, err)
                                             : put_value(call, out, row, walk.lone_match, err);
}

static nh_status path_kernel(nh_call *call, nh_vector *out, nh_error *err) {
    ((extractor *)call->state)->path = NULL; /* Its steps were in the last batch's scratch. */
    return nh_each_row(call, out, err, path_row);
}

/* Of keys that repeat, the last one that is not null counts. */
static inline nh_status field_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_json_tape *tape = &((extractor *)call->state)->tape;
    uint32_t root, value = NH_JSON_ABSENT;
    NH_TRY(scan_row(call, row, &root, err));
    for (uint32_t key = root + 1; nh_json_is(tape, root, NH_JSON_OBJECT); key = tape->tokens[key + 1].end) {
        NH_TRY(nh_json_find_key(call->scratch, tape, root, nh_arg_text(call, 1, row), &key, err));
        if (key == tape->tokens[root].end)
            break;
        value = nh_json_is(tape, key + 1, NH_JSON_NULL) ? value : key + 1;
    }
    return value == NH_JSON_ABSENT ? nh_put_null(call, out, row, err) : put_value(call, out, row, value, err);
}
NH_ROW_KERNEL(field_kernel, field_row)

static inline nh_status length_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_json_tape *tape = &((extractor *)call->state)->tape;
    uint32_t root;
    NH_TRY(scan_row(call, row, &root, err));
    return nh_json_is(tape, root, NH_JSON_ARRAY) ? nh_put_int32(out, row, tape->tokens[root].size)
                                                 : nh_put_null(call, out, row, err);
}
NH_ROW_KERNEL(length_kernel, length_row)

static inline nh_status keys_row(nh_call *call, size_t row, nh_vector *out, nh_error *err) {
    const nh_json_tape *tape = &((extractor *)call->state)->tape;
    uint32_t root;
    NH_TRY(scan_row(call, row, &root, err));
    if (!nh_json_is(tape, root, NH_JSON_OBJECT))
        return nh_put_null(call, out, row, err);
    nh_vector *keys = out->children;
    nh_span span = {(uint32_t)keys->count, tape->tokens[root].size};
    NH_TRY(nh_check_elements(keys->count + span.length, err));
    for (uint32_t key = root + 1; key < tape->tokens[root].end; key = tape->tokens[key + 1].end) {
        nh_slice name;
        nh_string *views = keys->values;
        NH_TRY(nh_json_text(call->scratch, &tape->tokens[key], &name, err));
        NH_PUSH(call->scratch, views, keys->count, nh_string_view(name.data, name.size), err);
        keys->values = views;
    }
    return NH_PUT(nh_span, out, row, span);
}
NH_ROW_KERNEL(keys_kernel, keys_row)

static const nh_function functions[] = {
    {"get_json_object", NULL, "col string, 'path string -> string", "What is at a path such as $.a[0].b, or $.a[*].",
     .flags = NH_KEEPS_NULLS, .kernel = path_kernel, .bind = bind_extractor},
    {"json_field", NULL, "col string, 'name string -> string", "The member of an object, as json_tuple gives it.",
     .flags = NH_KEEPS_NULLS, .kernel = field_kernel, .bind = bind_extractor},
    {"json_array_length", NULL, "col string -> int", "How many elements the outermost array has.",
     .flags = NH_KEEPS_NULLS, .kernel = length_kernel, .bind = bind_extractor},
    {"json_object_keys", NULL, "col string -> array<string>", "The keys of the outermost object.",
     .flags = NH_KEEPS_NULLS, .kernel = keys_kernel, .bind = bind_extractor},
};
NH_FAMILY(nh_json_path_functions, "Parts of JSON", functions);
