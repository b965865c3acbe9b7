/* streams.c: see streams.h. */
#include "formats/streams/streams.h"
#include "base/held_file.h"
#include "formats/records.h"
#include "formats/streams/converter.h"
#include <stdio.h>
#include <strings.h>

/* Text is commonly three to ten times as large as its compressed file. */
enum { USUAL_RATIO = 5 };

typedef struct {
    const char *name, *extension;
    const nh_conversion *from, *to; /* NULL if it is known only to be refused. */
    const char *magic;              /* No UTF-8 starts so. */
} compression;

static const compression compressions[] = {
    {"gzip", ".gz", &nh_from_gzip, &nh_to_gzip, "\x1f\x8b"},
    {"gzip", ".gzip", &nh_from_gzip, &nh_to_gzip, NULL},
    {"zstd", ".zst", &nh_from_zstd, &nh_to_zstd, "\x28\xb5\x2f\xfd"},
    {"zstd", ".zstd", &nh_from_zstd, &nh_to_zstd, NULL},
    {.name = "bzip2", .extension = ".bz2"},
    {.name = "xz", .extension = ".xz"},
    {.name = "lz4", .extension = ".lz4"},
    {.name = "lzo", .extension = ".lzo"},
    {.name = "snappy", .extension = ".snappy"},
    {.name = "deflate", .extension = ".deflate"},
    {.name = "zip", .extension = ".zip"},
};

static const compression *compression_of(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < NH_COUNT_OF(compressions); i++)
        if (strcasecmp(dot, compressions[i].extension) == 0)
            return &compressions[i];
    return NULL;
}

nh_status nh_name_compression(nh_arena *arena, nh_file *held, nh_error *err) {
    char head[4] = {0};
    nh_source *source;
    NH_TRY(nh_source_open_file(held, &source, err));
    nh_status status = source->read(source, 0, head, nh_min(sizeof head, held->size), err);
    source->close(source);
    NH_TRY(status);
    for (const compression *kind = compressions; kind < compressions + NH_COUNT_OF(compressions); kind++)
        if (kind->magic && memcmp(head, kind->magic, strlen(kind->magic)) == 0 && !compression_of(held->path))
            return nh_check_allocated(held->path = nh_arena_printf(arena, "%s%s", held->path, kind->extension), err);
    return NH_OK;
}

static nh_slice type_of(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *end = compression_of(name) ? strrchr(name, '.') : name + strlen(name);
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    return (nh_slice){dot ? dot : end, dot ? (size_t)(end - dot) : 0};
}

bool nh_path_has_type(const char *path, const char *extension) {
    nh_slice type = type_of(path);
    return type.size == strlen(extension) && strncasecmp(type.data, extension, type.size) == 0;
}

bool nh_path_lacks_type(const char *path) { return type_of(path).size == 0; }

/* What the options say. Each is NULL for plain UTF-8. */
typedef struct {
    const compression *compression;
    const char *encoding;
} wrapping;

static bool is_either(const char *text, const char *one, const char *other) {
    return strcasecmp(text, one) == 0 || strcasecmp(text, other) == 0;
}

static bool names_encoding(nh_option option) { return is_either(option.name, "encoding", "charset"); }

static bool names_compression(nh_option option) { return is_either(option.name, "compression", "codec"); }

/* Spark also takes the name of Hadoop's class. */
static nh_status find_compression(const char *name, const compression **out, nh_error *err) {
    const char *known = is_either(name, "gz", "org.apache.hadoop.io.compress.GzipCodec")         ? "gzip"
                        : is_either(name, "zst", "org.apache.hadoop.io.compress.ZStandardCodec") ? "zstd"
                                                                                                 : name;
    *out = NULL;
    for (size_t i = 0; i < NH_COUNT_OF(compressions) && !*out; i++)
        if (compressions[i].to && strcasecmp(known, compressions[i].name) == 0)
            *out = &compressions[i];
    if (*out || is_either(name, "none", "uncompressed"))
        return NH_OK;
    return nh_fail(err, "CODEC_NOT_AVAILABLE", "the compression \"%s\" is not supported for text; use gzip or zstd",
                   name);
}

static nh_status read_wrapping(const nh_format *format, nh_options options, wrapping *out, nh_error *err) {
    *out = (wrapping){0};
    for (size_t i = 0; format->is_text && i < options.count; i++) {
        nh_option option = options.items[i];
        if (names_compression(option))
            NH_TRY(find_compression(option.value, &out->compression, err));
        else if (names_encoding(option))
            out->encoding = is_either(option.value, "UTF-8", "UTF8") ? NULL : option.value;
    }
    return NH_OK;
}

/* Leaves in *options those that are the format's own. */
static nh_status take_wrapping(nh_arena *arena, const nh_format *format, nh_options *options, wrapping *out,
                               nh_error *err) {
    NH_TRY(read_wrapping(format, *options, out, err));
    nh_option *others = NULL;
    size_t count = 0;
    for (size_t i = 0; i < options->count; i++)
        if (!format->is_text || !(names_compression(options->items[i]) || names_encoding(options->items[i])))
            NH_PUSH(arena, others, count, options->items[i], err);
    *options = (nh_options){others, count};
    return out->encoding ? nh_check_encoding(out->encoding, err) : NH_OK;
}

static nh_status check_compression(const nh_file *file, const compression *expected, nh_error *err) {
    const char *path = nh_file_name(file);
    const compression *found = compression_of(path);
    if (found && !found->from)
        return nh_fail(err, "UNSUPPORTED_FILE",
                       "cannot read \"%s\": %s is not supported; unpack it, or use gzip or zstd", path, found->name);
    /* No task would open it. Even no text compresses to some bytes. */
    if (found && file->size == 0)
        return nh_fail_cut_short(&(nh_converter){.name = path}, found->name, err);
    if (expected && !(found && found->from == expected->from))
        return nh_fail(
            err, "INVALID_OPTION",
            "the option \"compression\" says %s, but a file is read as its name says, and \"%s\" does not end in %s",
            expected->name, path, expected->extension);
    return NH_OK;
}

nh_status nh_dataset_settle_streams(nh_arena *arena, nh_dataset *dataset, nh_error *err) {
    wrapping given;
    NH_TRY(take_wrapping(arena, dataset->format, &dataset->options, &given, err));
    dataset->encoding = given.encoding;
    for (size_t i = 0; dataset->format->is_text && i < dataset->file_count; i++)
        NH_TRY(check_compression(&dataset->files[i], given.compression, err));
    return NH_OK;
}

static const nh_conversion *decompression_of(const nh_dataset *dataset, size_t file) {
    const compression *found = dataset->format->is_text ? compression_of(dataset->files[file].path) : NULL;
    return found ? found->from : NULL;
}

bool nh_dataset_is_stream(const nh_dataset *dataset, size_t file) {
    return dataset->encoding || decompression_of(dataset, file);
}

uint64_t nh_dataset_file_bytes(const nh_dataset *dataset, size_t file) {
    return dataset->files[file].size * (decompression_of(dataset, file) ? USUAL_RATIO : 1);
}

nh_status nh_dataset_decode(const nh_dataset *dataset, size_t file, nh_budget *budget, nh_source **source,
                            nh_error *err) {
    const nh_conversion *decompression = decompression_of(dataset, file);
    if (decompression)
        NH_TRY(nh_convert_source(decompression, NULL, budget, source, err));
    return dataset->encoding ? nh_convert_source(&nh_from_encoding, dataset->encoding, budget, source, err) : NH_OK;
}

nh_status nh_blame_damage(nh_source *source, nh_error *err) {
    enum { MOST_BYTES_CHECKED = 512 << 20 };
    nh_error damage;
    if (source->size == NH_UNKNOWN_SIZE && nh_error_is(err, NH_MALFORMED) &&
        source->read(source, MOST_BYTES_CHECKED, &(char){0}, 1, &damage) != NH_OK)
        *err = damage;
    return NH_FAILED;
}

nh_status nh_format_check_write(const nh_format *format, const nh_type *schema, nh_options options, nh_error *err) {
    nh_arena arena = nh_arena_empty(NULL);
    wrapping given;
    nh_status status = take_wrapping(&arena, format, &options, &given, err);
    if (status == NH_OK)
        status = format->check_write(schema, options, err);
    nh_arena_free(&arena);
    return status;
}

nh_extension nh_format_extension(const nh_format *format, nh_options options) {
    nh_extension extension;
    wrapping given;
    nh_error refusal; /* nh_format_check_write has reported it. */
    bool is_compressed = read_wrapping(format, options, &given, &refusal) == NH_OK && given.compression;
    snprintf(extension.text, sizeof extension.text, "%s%s", format->extension,
             is_compressed ? given.compression->extension : "");
    return extension;
}

typedef struct {
    nh_writer writer;
    nh_arena arena;
    nh_writer *inner;
    nh_sink *sinks[2]; /* Each writes to the one before. */
    size_t sink_count;
} wrapped_writer;

static nh_status write_wrapped(nh_writer *writer, nh_arena *scratch, const nh_batch *batch, nh_error *err) {
    nh_writer *inner = ((wrapped_writer *)writer)->inner;
    return inner->write(inner, scratch, batch, err);
}

static nh_status finish_wrapped(nh_writer *writer, nh_error *err) {
    wrapped_writer *self = (wrapped_writer *)writer;
    NH_TRY(self->inner->finish(self->inner, err));
    for (size_t i = self->sink_count; i-- > 0;)
        NH_TRY(self->sinks[i]->finish(self->sinks[i], err));
    return NH_OK;
}

static void close_wrapped(nh_writer *writer) {
    wrapped_writer *self = (wrapped_writer *)writer;
    if (self->inner)
        self->inner->close(self->inner);
    for (size_t i = 0; i < self->sink_count; i++)
        self->sinks[i]->close(self->sinks[i]);
    nh_arena_free(&self->arena);
    nh_free(self);
}

static nh_status add_sink(wrapped_writer *self, const nh_conversion *conversion, nh_converter settings, nh_sink **sink,
                          nh_error *err) {
    NH_TRY(nh_convert_sink(conversion, settings, *sink, sink, err));
    self->sinks[self->sink_count++] = *sink;
    return NH_OK;
}

static nh_status open_wrapped(wrapped_writer *self, const nh_format *format, nh_write_request request, const char *name,
                              nh_error *err) {
    wrapping given;
    NH_TRY(take_wrapping(&self->arena, format, &request.options, &given, err));
    nh_converter settings = {name, given.encoding, request.budget};
    if (given.compression)
        NH_TRY(add_sink(self, given.compression->to, settings, &request.sink, err));
    if (given.encoding)
        NH_TRY(add_sink(self, &nh_to_encoding, settings, &request.sink, err));
    nh_writer *inner;
    NH_TRY(format->open_writer(&request, &inner, err));
    self->inner = inner;
    return NH_OK;
}

nh_status nh_format_open_writer(const nh_format *format, const nh_write_request *request, const char *name,
                                nh_writer **out, nh_error *err) {
    if (!format->is_text)
        return format->open_writer(request, out, err);
    wrapped_writer *self = nh_allocate(request->budget, sizeof *self);
    NH_TRY(nh_check_allocated(self, err));
    *self = (wrapped_writer){.writer = {write_wrapped, finish_wrapped, close_wrapped},
                             .arena = nh_arena_empty(request->budget)};
    if (open_wrapped(self, format, *request, name, err) != NH_OK) {
        close_wrapped(&self->writer);
        return NH_FAILED;
    }
    *out = &self->writer;
    return NH_OK;
}
