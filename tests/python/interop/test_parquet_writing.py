"""The Parquet that we write, as pyarrow reads it."""

import json
import math
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nohassle.sql.types import StructType

MOMENT = datetime(2024, 2, 29, 1, 2, 3, 4)


def scaled(digits, scale):
    return lambda rng: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}E-{scale}")


def signed(bits):
    return lambda rng: rng.choice([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, rng.getrandbits(bits) - 2 ** (bits - 1)])


SCALARS = {
    pa.null(): lambda rng: None,
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.int8(): signed(8),
    pa.int16(): signed(16),
    pa.int32(): signed(32),
    pa.int64(): signed(64),
    pa.float32(): lambda rng: rng.random(),
    pa.float64(): lambda rng: rng.choice([math.inf, rng.gauss(0, 1e9)]),
    pa.decimal128(9, 2): scaled(9, 2),
    pa.decimal128(18, 0): scaled(18, 0),
    pa.decimal128(19, 19): scaled(19, 19),
    pa.decimal128(38, 7): scaled(38, 7),
    pa.string(): lambda rng: "".join(rng.choices("abé東😀", k=rng.randrange(15))),
    pa.binary(): lambda rng: rng.randbytes(rng.randrange(40)),
    pa.date32(): lambda rng: date.fromordinal(rng.randrange(1, 3_000_000)),
    pa.timestamp("us", "UTC"): lambda rng: MOMENT.replace(year=rng.randrange(4, 9999, 400), tzinfo=UTC),
}


def random_type(rng, depth):
    match rng.randrange(4) if depth else None:
        case 0:
            return pa.list_(random_type(rng, depth - 1))
        case 1:
            return pa.map_(pa.string(), random_type(rng, depth - 1))
        case 2:
            return pa.struct([(name, random_type(rng, depth - 1)) for name in "abc"[: rng.randint(1, 3)]])
    return rng.choice(list(SCALARS))


def random_value(rng, kind, nulls):
    if rng.random() < nulls:
        return None
    if pa.types.is_map(kind):
        return [(f"k{i}", random_value(rng, kind.item_type, nulls)) for i in range(rng.randrange(3))]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_type, nulls) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type, nulls) for field in kind}
    return SCALARS[kind](rng)


def random_column(rng, kind, rows):
    nulls, run = rng.choice([0, 0, 0.2, 0.9]), rng.choice([1, 1, 9])
    pool = [random_value(rng, kind, nulls) for _ in range(rng.choice([3, 40, rows]))]
    return pa.array([pool[row // run % len(pool)] for row in range(rows)], kind)


@pytest.fixture
def write(spark, tmp_path):
    """Writes a table or a query as one part, and opens that."""

    def write(rows, **options):
        frame = spark.sql(rows) if isinstance(rows, str) else spark.createDataFrame(rows)
        frame.coalesce(1).write.options(**options).parquet(tmp_path / "out", "overwrite")
        (part,) = (tmp_path / "out").glob("*.parquet")
        return pq.ParquetFile(part, page_checksum_verification=True)

    return write


def chunks(file):
    group = file.metadata.row_group(0)
    return [group.column(i) for i in range(group.num_columns)]


@pytest.mark.parametrize("seed", range(12))
def test_random_tables(write, seed):
    rng = random.Random(seed)
    rows = rng.randrange(1, 700)
    kinds = [*SCALARS, *(random_type(rng, 3) for _ in range(4))]
    table = pa.table({f"c{i}": random_column(rng, kind, rows) for i, kind in enumerate(kinds)})
    options = {
        "compression": ["snappy", "zstd", "gzip", "lz4", "brotli", "none"][seed % 6],
        "parquet.block.row.count.limit": rng.choice([150, 10**6]),
        "parquet.enable.dictionary": seed % 4 > 0,
    }
    assert write(table, **options).read().equals(table)


def test_each_column_gets_the_encoding_that_suits_it(write):
    columns = {
        "id % 7": {"RLE_DICTIONARY"},
        "id * 3": {"DELTA_BINARY_PACKED"},
        "id / 7": {"PLAIN"},
        "substr(md5(string(id)), 1, 8 + id % 9)": {"DELTA_LENGTH_BYTE_ARRAY"},
        "if(id < 40000, 0.5d, id)": {"RLE_DICTIONARY", "PLAIN"},
        "if(id < 270000, null, id % 3)": {"RLE_DICTIONARY", "PLAIN"},
    }
    query = f"SELECT {', '.join(columns)} FROM range(300000)"
    file = write(query)
    compact = file.read()
    for chunk, wanted in zip(chunks(file), columns.values(), strict=True):
        assert set(chunk.encodings) == wanted | ({"RLE", "PLAIN"} if chunk.has_dictionary_page else {"RLE"})
    file = write(query, **{"parquet.writer.version": "v1", "parquet.enable.dictionary": False})
    assert {name for chunk in chunks(file) for name in chunk.encodings} == {"PLAIN", "RLE"}
    assert file.read().equals(compact)
    assert compact.column(1).to_pylist() == list(range(0, 900000, 3))


def test_values_that_begin_to_repeat_get_a_dictionary(write):
    file = write("SELECT md5(string(if(id < 40000, id, id % 100))) FROM range(150000)")
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    assert [group.column(0).has_dictionary_page for group in groups] == [False, True]


def test_options_shape_the_file(write, fails):
    query = "SELECT concat('item ', id * id % 4999) FROM range(20000)"

    def size(options):
        return chunks(write(query, compression="zstd", **options))[0].total_compressed_size

    usual = size({})
    assert size({"parquet.compression.codec.zstd.level": 19}) < usual
    assert usual - 20 < size({"parquet.page.write-checksum.enabled": False}) < usual
    assert size({"parquet.dictionary.page.size": 100}) != usual
    with fails("UNSUPPORTED_OPTION", match="parquet.encryption.footer.key"):
        size({"parquet.encryption.footer.key": "k"})


@pytest.mark.parametrize("repeats", [1, 10])
def test_bloom_filters_are_those_of_pyarrow(write, tmp_path, repeats):
    numbers = [i * i - 99 for i in range(500)] * repeats
    kinds = [pa.int32(), pa.int64(), pa.float64(), pa.string(), pa.decimal128(30, 2)]
    table = pa.table({f"c{i}": pa.array(numbers).cast(kind) for i, kind in enumerate(kinds)})
    table = table.append_column("s", pa.array({"x": number, "y": number} for number in numbers))
    wanted = {name: {"ndv": 500, "fpp": 0.01} for name in ["c0", "c1", "c2", "c3", "c4", "s.x"]}
    pq.write_table(table, tmp_path / "theirs", bloom_filter_options=wanted)
    write(table, **{"parquet.bloom.filter.enabled#s.y": False, "parquet.bloom.filter.enabled": True})

    def filters(path):
        content, found = path.read_bytes(), chunks(pq.ParquetFile(path))
        return [content[c.bloom_filter_offset :][: c.bloom_filter_length] for c in found if c.bloom_filter_offset]

    ours = filters(tmp_path / "out/part_00000.parquet")
    assert len(ours) == len(wanted) and ours == filters(tmp_path / "theirs")


@pytest.mark.parametrize("dictionary", [True, False])
def test_statistics(write, dictionary):
    cases = [
        ([3, None, -5], (-5, 3)),
        ([True, True, None], (True, True)),
        ([Decimal("-1E-30"), Decimal("2E-30"), None], (Decimal("-1E-30"), Decimal("2E-30"))),
        ([0.0, 0.0, None], (-0.0, 0.0)),
        ([-0.0, -1.5, None], (-1.5, 0.0)),
        ([1.0, math.nan, None], None),
        (["z", "é", None], ("z", "é")),
        (["a" * 100, "b" * 100, None], ("a" * 64, "b" * 63 + "c")),
        (["東" * 30, None, "東" * 31], ("東" * 21, "東" * 20 + chr(ord("東") + 1))),
        ([b"\x01" + b"\xff" * 70, b"", None], (b"", b"\x02")),
        ([b"\xff" * 70, b"", None], None),
    ]
    table = pa.table({f"c{i}": values * 5 for i, (values, _) in enumerate(cases)})
    file = write(table, **{"parquet.enable.dictionary": dictionary})
    for chunk, (_, bounds) in zip(chunks(file), cases, strict=True):
        found = chunk.statistics
        assert found.null_count == 5
        assert repr((found.min, found.max) if found.has_min_max else None) == repr(bounds)


def test_no_rows_still_give_a_schema(write):
    table = write("SELECT localtimestamp() AS at, array('a') AS words FROM range(10) WHERE id < 0").read()
    assert table.num_rows == 0 and table.schema == pa.schema({"at": pa.timestamp("us"), "words": pa.list_(pa.string())})


def test_intervals_are_numbers_with_sparks_schema(spark, write):
    query = "SELECT INTERVAL 14 MONTH AS `a\"b`, map(1y, array(INTERVAL 2 SECOND)) AS m, named_struct('d', 1.5) AS s"
    file = write(query)
    assert file.read().to_pylist() == [{'a"b': 14, "m": [(1, [2_000_000])], "s": {"d": Decimal("1.5")}}]
    stored = json.loads(file.metadata.metadata[b"org.apache.spark.sql.parquet.row.metadata"])
    assert StructType.fromJson(stored).simpleString() == spark.sql(query).schema.simpleString()


def test_a_column_of_nulls_has_sparks_schema(write):
    assert b'"void"' in write("SELECT array(null) AS a").metadata.metadata[b"org.apache.spark.sql.parquet.row.metadata"]


def test_parquet_is_the_default_format_with_the_sessions_codec(spark, tmp_path):
    spark.conf.set("spark.sql.parquet.compression.codec", "zstd")
    spark.range(3).write.save(tmp_path / "out")
    assert chunks(pq.ParquetFile(tmp_path / "out/part_00000.parquet"))[0].compression == "ZSTD"
