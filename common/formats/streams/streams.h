/* streams.h: what stands between a file and a format that `is_text`: compression, which a file's name tells, and an
 * encoding, which an option does. Other formats pass through all of these untouched. */
#pragma once
#include "formats/format.h"

/* Whether the name has this extension, with its dot, before any of compression. Ignores case. */
bool nh_path_has_type(const char *path, const char *extension);
/* Whether it has none but that of compression. */
bool nh_path_lacks_type(const char *path);

/* Moves `encoding`, `charset` and `compression` out of the options, and refuses the files that cannot be read. */
NH_MUST_USE nh_status nh_dataset_settle_streams(nh_arena *arena, nh_dataset *dataset, nh_error *err);
/* Whether the file can be read only from its start, and so is one split. */
bool nh_dataset_is_stream(const nh_dataset *dataset, size_t file);
/* How many bytes the format will get from it; for a stream, a guess. */
uint64_t nh_dataset_file_bytes(const nh_dataset *dataset, size_t file);
/* Replaces the file's own bytes with those that the format wants; on failure, closes the source. */
NH_MUST_USE nh_status nh_dataset_decode(const nh_dataset *dataset, size_t file, nh_budget *budget, nh_source **source,
                                        nh_error *err);
/* For a source that has failed to parse. Damaged compressed data gives wrong text long before its checksum is met, so
 * this reads on for a while, and puts any such damage in place of the error. Always fails. */
NH_MUST_USE nh_status nh_blame_damage(nh_source *source, nh_error *err);

/* These stand for a format's check_write, open_writer and extension. `name` is the output's, for messages. */
NH_MUST_USE nh_status nh_format_check_write(const nh_format *format, const nh_type *schema, nh_options options,
                                            nh_error *err);
NH_MUST_USE nh_status nh_format_open_writer(const nh_format *format, const nh_write_request *request, const char *name,
                                            nh_writer **out, nh_error *err);
typedef struct {
    char text[32];
} nh_extension;
nh_extension nh_format_extension(const nh_format *format, nh_options options);

/* A pipe has no name to tell its compression, so its first bytes do: this adds the extension that they call for. */
NH_MUST_USE nh_status nh_name_compression(nh_arena *arena, nh_file *held, nh_error *err);
