/* schema.c: builds the tree from the flat list of elements, by the format's rules for old and new lists and maps. */
#include "formats/parquet/read/schema.h"
#include "base/utf8.h"
#include "data/json_scan.h"
#include "formats/parquet/read/element.h"

/* A list or a map takes two elements. */
enum { MOST_DEPTH = 2 * NH_MAX_TYPE_DEPTH };

typedef struct {
    nh_arena *arena;
    nh_error *err;
    nh_pq_element *elements;
    size_t count, next, depth, leaf_count;
    const char *unsupported;   /* Of every leaf that is being built. */
    const nh_type **intervals; /* For each leaf in Spark's schema, its type if that is an interval. */
    size_t interval_count;
} builder;

static const nh_type *interval_named(nh_slice name) {
    for (nh_time_field first = 0; first < NH_TIME_FIELD_COUNT; first++) {
        for (nh_time_field last = first; last < NH_TIME_FIELD_COUNT; last++) {
            const nh_type *type = nh_type_interval(first, last);
            if (type && nh_slice_compare(name, nh_slice_of(nh_type_label(type).text)) == 0)
                return type;
        }
    }
    return NULL;
}

static nh_status find_intervals(builder *self, const nh_json_tape *tape, uint32_t token) {
    static const char *const parts[] = {"fields", "elementType", "keyType", "valueType", "sqlType", "type"};
    const nh_json_token *value = &tape->tokens[token];
    if (value->kind == NH_JSON_STRING)
        NH_PUSH(self->arena, self->intervals, self->interval_count,
                interval_named((nh_slice){value->text, value->size}), self->err);
    for (uint32_t i = token + 1; value->kind == NH_JSON_ARRAY && i < value->end; i = tape->tokens[i].end)
        NH_TRY(find_intervals(self, tape, i));
    /* Only a field, which has none of the other parts, is led by "type" to its type. */
    size_t count = NH_COUNT_OF(parts);
    for (size_t i = 0; value->kind == NH_JSON_OBJECT && i < count; i++) {
        uint32_t key = token + 1;
        NH_TRY(nh_json_find_key(self->arena, tape, token, nh_slice_of(parts[i]), &key, self->err));
        if (key < value->end) {
            count = NH_COUNT_OF(parts) - 1;
            NH_TRY(find_intervals(self, tape, key + 1));
        }
    }
    return NH_OK;
}

/* Spark stores its intervals as bare integers, and only its own schema tells them apart. */
static nh_status read_spark_schema(builder *self, nh_slice json) {
    static const char mark[] = "\"interval ";
    if (json.size == 0 || !memmem(json.data, json.size, mark, strlen(mark)) || !nh_utf8_valid(json))
        return NH_OK;
    nh_json_tape tape = {.budget = self->arena->budget};
    uint32_t root;
    nh_status status = nh_json_scan(&tape, &json, &root, self->err);
    if (status == NH_OK && nh_json_is(&tape, root, NH_JSON_OBJECT))
        status = find_intervals(self, &tape, root);
    nh_json_tape_free(&tape);
    size_t leaves = 0;
    for (size_t i = 1; i < self->count; i++)
        leaves += !self->elements[i].is_group;
    if (leaves != self->interval_count)
        self->intervals = NULL;
    return status;
}

static void build_leaf(builder *self, nh_pq_element *element, nh_pq_node *out) {
    const nh_type *interval = self->intervals ? self->intervals[self->leaf_count] : NULL;
    out->type = nh_pq_element_type(element);
    if (interval && nh_type_is_integer(out->type) && out->type->width == interval->width)
        out->type = interval;
    out->leaf = element->leaf;
    out->leaf.position = self->leaf_count++;
    if (self->unsupported)
        out->leaf.unsupported = self->unsupported;
}

static nh_status take_element(builder *self, nh_pq_element **out) {
    NH_TRY(nh_pq_require(self->next < self->count, "its schema is cut short", self->err));
    *out = &self->elements[self->next++];
    return NH_OK;
}

static nh_pq_levels enter_list(nh_pq_levels levels) {
    return (nh_pq_levels){levels.repetition + 1, levels.present + 1, levels.present + 1};
}

static nh_status build_value(builder *self, nh_pq_element *element, nh_pq_levels levels, nh_pq_node *out);

/* A list whose elements are the repeated element itself. */
static nh_status build_bare_list(builder *self, nh_pq_element *repeated, nh_pq_levels levels, nh_pq_node *out) {
    out->levels = levels;
    NH_NEW(self->arena, out->children, 1, self->err);
    NH_TRY(build_value(self, repeated, enter_list(levels), out->children));
    return nh_type_list(out->children->type, &out->type, self->err);
}

static nh_status build_children(builder *self, size_t count, nh_pq_levels levels, nh_pq_node *parent,
                                nh_field **fields) {
    NH_TRY(nh_pq_require(count <= self->count - self->next, "its schema is cut short", self->err));
    NH_NEW(self->arena, parent->children, count, self->err);
    NH_TAKE(self->arena, *fields, count, self->err);
    for (size_t i = 0; i < count; i++) {
        nh_pq_element *element;
        nh_pq_levels own = levels;
        NH_TRY(take_element(self, &element));
        own.present += element->repetition == NH_PQ_OPTIONAL;
        NH_TRY((element->repetition == NH_PQ_REPEATED ? build_bare_list : build_value)(self, element, own,
                                                                                       &parent->children[i]));
        (*fields)[i] = (nh_field){element->name, parent->children[i].type};
    }
    return NH_OK;
}

/* Whether the repeated element of a list is only a wrapper. Older writers made it the list's element. */
static bool wraps_element(const builder *self, const nh_pq_element *list, const nh_pq_element *repeated) {
    size_t length = strlen(list->name);
    bool is_tuple = strncmp(repeated->name, list->name, length) == 0 && strcmp(repeated->name + length, "_tuple") == 0;
    return repeated->child_count == 1 && self->next < self->count &&
           self->elements[self->next].repetition != NH_PQ_REPEATED && strcmp(repeated->name, "array") != 0 && !is_tuple;
}

/* A map that has no values is a list of its keys. */
static nh_status build_collection(builder *self, const nh_pq_element *group, nh_pq_node *out) {
    nh_pq_element *repeated;
    nh_field *fields;
    NH_TRY(take_element(self, &repeated));
    size_t width = repeated->child_count;
    if (group->leaf.logical == NH_PQ_LOGICAL_MAP ? width != 1 && width != 2 : !wraps_element(self, group, repeated))
        return build_bare_list(self, repeated, out->levels, out);
    NH_TRY(build_children(self, width, enter_list(out->levels), out, &fields));
    return width == 1 ? nh_type_list(fields[0].type, &out->type, self->err)
                      : nh_type_map(fields[0].type, fields[1].type, &out->type, self->err);
}

static nh_status build_group(builder *self, const nh_pq_element *group, nh_pq_node *out) {
    nh_pq_logical logical = group->leaf.logical;
    if ((logical == NH_PQ_LOGICAL_LIST || logical == NH_PQ_LOGICAL_MAP) && group->child_count == 1 &&
        self->next < self->count && self->elements[self->next].repetition == NH_PQ_REPEATED)
        return build_collection(self, group, out);
    nh_field *fields;
    const char *outer = self->unsupported;
    self->unsupported = logical == NH_PQ_LOGICAL_VARIANT ? "the type VARIANT" : outer;
    NH_TRY(build_children(self, group->child_count, out->levels, out, &fields));
    self->unsupported = outer;
    out->leaf.unsupported = group->child_count == 0 ? "a group of no columns" : NULL;
    return nh_type_struct(fields, group->child_count, &out->type, self->err);
}

static nh_status build_value(builder *self, nh_pq_element *element, nh_pq_levels levels, nh_pq_node *out) {
    out->levels = levels;
    if (!element->is_group) {
        build_leaf(self, element, out);
        return NH_OK;
    }
    if (++self->depth > MOST_DEPTH)
        return nh_fail(self->err, "NESTING_TOO_DEEP", "a type may nest at most %d deep", NH_MAX_TYPE_DEPTH);
    NH_TRY(build_group(self, element, out));
    self->depth--;
    return NH_OK;
}

nh_status nh_pq_schema_read(nh_arena *arena, nh_pq_input in, nh_slice spark_json, nh_pq_schema *out, nh_error *err) {
    builder self = {.arena = arena, .err = err, .count = nh_pq_get_list(&in, NH_THRIFT_LIST)};
    nh_pq_element *root;
    if (self.count > NH_MAX_TYPE_PARTS)
        return nh_fail(err, "LIMIT_EXCEEDED", "a schema may have at most %d fields in all", NH_MAX_TYPE_PARTS);
    NH_TAKE(arena, self.elements, self.count, err);
    for (size_t i = 0; i < self.count; i++)
        NH_TRY(nh_pq_element_read(arena, &in, &self.elements[i], err));
    NH_TRY(read_spark_schema(&self, spark_json));
    NH_TRY(take_element(&self, &root));
    root->leaf.logical = NH_PQ_LOGICAL_NONE;
    *out = (nh_pq_schema){0};
    NH_TRY(build_group(&self, root, &out->root));
    out->leaf_count = self.leaf_count;
    return nh_pq_require(self.next == self.count, "its schema has columns outside its root", err);
}
