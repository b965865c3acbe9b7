/* settings.c: see settings.h. The names with dots are parquet-java's, to which Spark passes its options. */
#include "formats/parquet/write/settings.h"
#include "base/text.h"
#include "formats/options.h"
#include <strings.h>

enum { MOST_PAGE_BYTES = 256 << 20, MOST_ZSTD_LEVEL = 22 };

static nh_status find_codec(const char *name, nh_pq_codec *out, nh_error *err) {
    /* The format deprecates Hadoop's framing of LZ4, and DuckDB cannot read it. */
    static const struct {
        const char *name;
        nh_pq_codec codec;
    } codecs[] = {
        {"none", NH_PQ_UNCOMPRESSED}, {"uncompressed", NH_PQ_UNCOMPRESSED},
        {"snappy", NH_PQ_SNAPPY},     {"gzip", NH_PQ_GZIP},
        {"brotli", NH_PQ_BROTLI},     {"zstd", NH_PQ_ZSTD},
        {"lz4", NH_PQ_LZ4_RAW},       {"lz4_raw", NH_PQ_LZ4_RAW},
    };
    for (size_t i = 0; i < NH_COUNT_OF(codecs); i++) {
        *out = codecs[i].codec;
        if (strcasecmp(name, codecs[i].name) == 0)
            return NH_OK;
    }
    return nh_fail(err, "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
                   "the compression \"%s\" is not supported for Parquet; use snappy, zstd, gzip, lz4, brotli or none",
                   name);
}

static nh_status parse_version(const char *version, bool *uses_deltas, nh_error *err) {
    *uses_deltas = strcasecmp(version, "v2") == 0 || strcasecmp(version, "PARQUET_2_0") == 0;
    if (*uses_deltas || strcasecmp(version, "v1") == 0 || strcasecmp(version, "PARQUET_1_0") == 0)
        return NH_OK;
    return nh_fail(err, "INVALID_OPTION", "the option \"parquet.writer.version\" must be v1 or v2, not \"%s\"",
                   version);
}

static nh_status parse_page_size(const char *name, const char *text, size_t *out, nh_error *err) {
    NH_TRY(nh_parse_size(name, text, out, err));
    *out = nh_min(*out, MOST_PAGE_BYTES);
    return NH_OK;
}

nh_status nh_pqw_parse_settings(nh_options options, nh_pqw_settings *out, nh_error *err) {
    const char *compression = NULL, *java_compression = "snappy", *group_bytes = "128M", *group_rows = "524288";
    const char *page_bytes = "1M", *dictionaries = "true", *dictionary_bytes = "32M", *version = "v2";
    const char *zstd_level = "3", *checksums = "true", *only_for_reading;
    const nh_option_slot slots[] = {
        {"compression", &compression},
        {"parquet.compression", &java_compression},
        {"parquet.compression.codec.zstd.level", &zstd_level},
        {"parquet.block.size", &group_bytes},
        {"parquet.block.row.count.limit", &group_rows},
        {"parquet.page.size", &page_bytes},
        {"parquet.page.write-checksum.enabled", &checksums},
        {"parquet.enable.dictionary", &dictionaries},
        {"parquet.dictionary.page.size", &dictionary_bytes},
        {"parquet.writer.version", &version},
        {"mergeSchema", &only_for_reading},
    };
    NH_TRY(nh_options_match(options, slots, NH_COUNT_OF(slots), "writing Parquet", err));
    NH_TRY(find_codec(compression ? compression : java_compression, &out->codec, err));
    NH_TRY(nh_parse_count("parquet.compression.codec.zstd.level", zstd_level, MOST_ZSTD_LEVEL, &out->zstd_level, err));
    NH_TRY(nh_parse_size("parquet.block.size", group_bytes, &out->group_bytes, err));
    NH_TRY(nh_parse_count("parquet.block.row.count.limit", group_rows, INT32_MAX, &out->group_rows, err));
    if (out->group_rows == 0)
        return nh_fail(err, "INVALID_OPTION", "parquet.block.row.count.limit must be at least 1");
    NH_TRY(parse_page_size("parquet.page.size", page_bytes, &out->page_bytes, err));
    NH_TRY(nh_option_boolean("parquet.page.write-checksum.enabled", checksums, &out->has_checksums, err));
    NH_TRY(nh_option_boolean("parquet.enable.dictionary", dictionaries, &out->uses_dictionaries, err));
    NH_TRY(parse_page_size("parquet.dictionary.page.size", dictionary_bytes, &out->dictionary_bytes, err));
    return parse_version(version, &out->uses_deltas, err);
}
