/* spec.h: the numbers that the Parquet format and Thrift's compact protocol define, for the reader and the writer.
 * A file is the magic, column chunks of pages, the footer (a FileMetaData), its size in four bytes and the magic. */
#pragma once

#define NH_PQ_MAGIC "PAR1"
#define NH_PQ_ENCRYPTED_MAGIC "PARE"
enum { NH_PQ_MAGIC_SIZE = 4 };

/* The low four bits of a field's header, or of a list's. A boolean field has its value in its type. */
typedef enum {
    NH_THRIFT_STOP,
    NH_THRIFT_TRUE,
    NH_THRIFT_FALSE,
    NH_THRIFT_I8,
    NH_THRIFT_I16,
    NH_THRIFT_I32, /* Enums too. */
    NH_THRIFT_I64,
    NH_THRIFT_DOUBLE,
    NH_THRIFT_BINARY,
    NH_THRIFT_LIST,
    NH_THRIFT_SET,
    NH_THRIFT_MAP,
    NH_THRIFT_STRUCT, /* Unions too. */
    NH_THRIFT_UUID,
} nh_thrift_type;

typedef enum {
    NH_PQ_BOOLEAN,
    NH_PQ_INT32,
    NH_PQ_INT64,
    NH_PQ_INT96,
    NH_PQ_FLOAT,
    NH_PQ_DOUBLE,
    NH_PQ_BYTE_ARRAY,
    NH_PQ_FIXED_LEN_BYTE_ARRAY,
} nh_pq_physical;

typedef enum { NH_PQ_REQUIRED, NH_PQ_OPTIONAL, NH_PQ_REPEATED } nh_pq_repetition;

typedef enum {
    NH_PQ_PLAIN = 0,
    NH_PQ_PLAIN_DICTIONARY = 2,
    NH_PQ_RLE = 3,
    NH_PQ_BIT_PACKED = 4,
    NH_PQ_DELTA_BINARY_PACKED = 5,
    NH_PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    NH_PQ_DELTA_BYTE_ARRAY = 7,
    NH_PQ_RLE_DICTIONARY = 8,
    NH_PQ_BYTE_STREAM_SPLIT = 9,
} nh_pq_encoding;

typedef enum {
    NH_PQ_UNCOMPRESSED,
    NH_PQ_SNAPPY,
    NH_PQ_GZIP,
    NH_PQ_LZO,
    NH_PQ_BROTLI,
    NH_PQ_LZ4, /* Blocks in Hadoop's framing; some old writers put a bare block under this number. */
    NH_PQ_ZSTD,
    NH_PQ_LZ4_RAW,
} nh_pq_codec;

typedef enum { NH_PQ_DATA_PAGE, NH_PQ_INDEX_PAGE, NH_PQ_DICTIONARY_PAGE, NH_PQ_DATA_PAGE_V2 } nh_pq_page_type;

/* ConvertedType: the annotations that LogicalType replaced. Writers give both. */
typedef enum {
    NH_PQ_CONVERTED_UTF8,
    NH_PQ_CONVERTED_MAP,
    NH_PQ_CONVERTED_MAP_KEY_VALUE,
    NH_PQ_CONVERTED_LIST,
    NH_PQ_CONVERTED_ENUM,
    NH_PQ_CONVERTED_DECIMAL,
    NH_PQ_CONVERTED_DATE,
    NH_PQ_CONVERTED_TIME_MILLIS,
    NH_PQ_CONVERTED_TIME_MICROS,
    NH_PQ_CONVERTED_TIMESTAMP_MILLIS,
    NH_PQ_CONVERTED_TIMESTAMP_MICROS,
    NH_PQ_CONVERTED_UINT_8,
    NH_PQ_CONVERTED_UINT_16,
    NH_PQ_CONVERTED_UINT_32,
    NH_PQ_CONVERTED_UINT_64,
    NH_PQ_CONVERTED_INT_8,
    NH_PQ_CONVERTED_INT_16,
    NH_PQ_CONVERTED_INT_32,
    NH_PQ_CONVERTED_INT_64,
    NH_PQ_CONVERTED_JSON,
    NH_PQ_CONVERTED_BSON,
    NH_PQ_CONVERTED_INTERVAL,
} nh_pq_converted;

/* The rest are the ids of the fields of each struct. A union has one field, which is a struct, often an empty one. */

/* The union LogicalType. */
typedef enum {
    NH_PQ_LOGICAL_NONE,
    NH_PQ_LOGICAL_STRING,
    NH_PQ_LOGICAL_MAP,
    NH_PQ_LOGICAL_LIST,
    NH_PQ_LOGICAL_ENUM,
    NH_PQ_LOGICAL_DECIMAL,
    NH_PQ_LOGICAL_DATE,
    NH_PQ_LOGICAL_TIME,
    NH_PQ_LOGICAL_TIMESTAMP,
    NH_PQ_LOGICAL_INTERVAL, /* Reserved: only a ConvertedType says this. */
    NH_PQ_LOGICAL_INTEGER,
    NH_PQ_LOGICAL_UNKNOWN, /* Every value is null. */
    NH_PQ_LOGICAL_JSON,
    NH_PQ_LOGICAL_BSON,
    NH_PQ_LOGICAL_UUID,
    NH_PQ_LOGICAL_FLOAT16,
    NH_PQ_LOGICAL_VARIANT,
    NH_PQ_LOGICAL_GEOMETRY,
    NH_PQ_LOGICAL_GEOGRAPHY,
} nh_pq_logical;

/* The union TimeUnit. */
typedef enum { NH_PQ_MILLIS = 1, NH_PQ_MICROS, NH_PQ_NANOS } nh_pq_time_unit;

enum { NH_PQ_DECIMAL_SCALE = 1, NH_PQ_DECIMAL_PRECISION };    /* DecimalType: i32, i32. */
enum { NH_PQ_TIME_IS_ADJUSTED = 1, NH_PQ_TIME_UNIT };         /* TimeType and TimestampType: bool, TimeUnit. */
enum { NH_PQ_INTEGER_BITS = 1, NH_PQ_INTEGER_IS_SIGNED };     /* IntType: i8, bool. */
enum { NH_PQ_PAIR_KEY = 1, NH_PQ_PAIR_VALUE };                /* KeyValue: binary, binary. */
enum { NH_PQ_ORDER_OF_TYPE = 1, NH_PQ_ORDER_IEEE_754_TOTAL }; /* The union ColumnOrder. */

/* FileMetaData */
enum {
    NH_PQ_FILE_VERSION = 1, /* i32 */
    NH_PQ_FILE_SCHEMA,      /* list<SchemaElement>, depth first from the root */
    NH_PQ_FILE_ROWS,        /* i64 */
    NH_PQ_FILE_GROUPS,      /* list<RowGroup> */
    NH_PQ_FILE_PAIRS,       /* list<KeyValue> */
    NH_PQ_FILE_CREATED_BY,  /* binary */
    NH_PQ_FILE_ORDERS,      /* list<ColumnOrder>, one for each leaf */
    NH_PQ_FILE_ENCRYPTION,  /* a union */
};

/* SchemaElement: i32 unless noted */
enum {
    NH_PQ_ELEMENT_PHYSICAL = 1, /* Of a leaf. */
    NH_PQ_ELEMENT_LENGTH,       /* Of a FIXED_LEN_BYTE_ARRAY. */
    NH_PQ_ELEMENT_REPETITION,
    NH_PQ_ELEMENT_NAME, /* binary */
    NH_PQ_ELEMENT_CHILD_COUNT,
    NH_PQ_ELEMENT_CONVERTED,
    NH_PQ_ELEMENT_SCALE,
    NH_PQ_ELEMENT_PRECISION,
    NH_PQ_ELEMENT_ID,
    NH_PQ_ELEMENT_LOGICAL, /* LogicalType */
};

/* RowGroup: i64 unless noted */
enum {
    NH_PQ_GROUP_CHUNKS = 1,  /* list<ColumnChunk> */
    NH_PQ_GROUP_PLAIN_BYTES, /* Before compression. */
    NH_PQ_GROUP_ROWS,
    NH_PQ_GROUP_SORTING, /* list<SortingColumn> */
    NH_PQ_GROUP_OFFSET,
    NH_PQ_GROUP_STORED_BYTES,
    NH_PQ_GROUP_ORDINAL, /* i16 */
};

/* ColumnChunk */
enum {
    NH_PQ_CHUNK_FILE_PATH = 1,  /* binary, if the pages lie in another file */
    NH_PQ_CHUNK_FILE_OFFSET,    /* i64, required but unused */
    NH_PQ_CHUNK_METADATA,       /* ColumnMetaData */
    NH_PQ_CHUNK_ENCRYPTION = 8, /* a union */
};

/* ColumnMetaData: i64 unless noted */
enum {
    NH_PQ_COLUMN_PHYSICAL = 1, /* i32 */
    NH_PQ_COLUMN_ENCODINGS,    /* list<i32> */
    NH_PQ_COLUMN_PATH,         /* list<binary> */
    NH_PQ_COLUMN_CODEC,        /* i32 */
    NH_PQ_COLUMN_VALUES,       /* Nulls and empty lists count. */
    NH_PQ_COLUMN_PLAIN_BYTES,  /* Both sizes include the pages' headers. */
    NH_PQ_COLUMN_STORED_BYTES,
    NH_PQ_COLUMN_PAIRS, /* list<KeyValue> */
    NH_PQ_COLUMN_DATA_OFFSET,
    NH_PQ_COLUMN_INDEX_OFFSET,
    NH_PQ_COLUMN_DICTIONARY_OFFSET,
    NH_PQ_COLUMN_STATISTICS, /* Statistics */
    NH_PQ_COLUMN_BLOOM_OFFSET = 14,
    NH_PQ_COLUMN_BLOOM_BYTES, /* i32, with the header */
};

/* BloomFilterHeader: the last three are unions of one empty struct: split blocks, XXH64 and no compression */
enum { NH_PQ_BLOOM_BYTES = 1, NH_PQ_BLOOM_ALGORITHM, NH_PQ_BLOOM_HASH, NH_PQ_BLOOM_COMPRESSION };
enum { NH_PQ_BLOOM_ONLY_CHOICE = 1 };

/* Statistics: bounds are plain values, without a length */
enum {
    NH_PQ_STATISTICS_SIGNED_MAX = 1, /* binary; these two are deprecated */
    NH_PQ_STATISTICS_SIGNED_MIN,
    NH_PQ_STATISTICS_NULLS,    /* i64 */
    NH_PQ_STATISTICS_DISTINCT, /* i64 */
    NH_PQ_STATISTICS_MAX,      /* binary, in the column's order */
    NH_PQ_STATISTICS_MIN,
    NH_PQ_STATISTICS_MAX_IS_EXACT, /* bool */
    NH_PQ_STATISTICS_MIN_IS_EXACT,
};

/* PageHeader: i32 unless noted */
enum {
    NH_PQ_PAGE_TYPE = 1,
    NH_PQ_PAGE_PLAIN_BYTES,
    NH_PQ_PAGE_STORED_BYTES,
    NH_PQ_PAGE_CRC,               /* zlib's CRC-32 of the stored bytes */
    NH_PQ_PAGE_DATA_HEADER,       /* DataPageHeader */
    NH_PQ_PAGE_INDEX_HEADER,      /* an empty struct */
    NH_PQ_PAGE_DICTIONARY_HEADER, /* DictionaryPageHeader */
    NH_PQ_PAGE_V2_HEADER,         /* DataPageHeaderV2 */
};

/* DataPageHeader: all i32. DictionaryPageHeader has the first two. */
enum { NH_PQ_DATA_VALUES = 1, NH_PQ_DATA_ENCODING, NH_PQ_DATA_DEFINITION_ENCODING, NH_PQ_DATA_REPETITION_ENCODING };

/* DataPageHeaderV2: i32 unless noted */
enum {
    NH_PQ_V2_VALUES = 1,
    NH_PQ_V2_NULLS,
    NH_PQ_V2_ROWS,
    NH_PQ_V2_ENCODING,
    NH_PQ_V2_DEFINITION_BYTES,
    NH_PQ_V2_REPETITION_BYTES,
    NH_PQ_V2_IS_COMPRESSED, /* bool, true if absent */
};
