"""`key=value` folders, in and out, and what filters tell a scan."""

import datetime
import os
import random
import resource
import struct
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import _nohassle
import pytest

from nohassle.sql import Session
from nohassle.sql import functions as F

NULL = "__HIVE_DEFAULT_PARTITION__"


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def parts(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("part*"))


def explained(frame, capsys):
    frame.explain()
    return capsys.readouterr().out


@pytest.fixture
def table(tmp_path):
    files = {f"y={y}/m={m}/a.csv": f"n\n{y}{i}\n" for y in (1, 2) for i, m in enumerate(["a%2Fb", "c", NULL])}
    return lay_out(tmp_path / "t", {**files, "_SUCCESS": "", "y=1/.hidden": "x"})


def test_keys_are_those_beneath_the_path_or_the_base(spark, table, fails):
    def read(path, **options):
        return spark.read.csv(path, header=True, **options)

    assert rows(read(table))[:3] == [("12", 1, None), ("10", 1, "a/b"), ("11", 1, "c")]
    assert read(table / "y=1").columns == read(table / "y=*").columns == ["n", "m"]
    assert read(table / "*/*/*.csv").columns == read(table, recursiveFileLookup=True).columns == ["n"]
    expected = [("11", 1, "c"), ("21", 2, "c")]
    assert rows(read(table / "*/m=c", basePath=f"{table}/y=1/..")) == expected
    assert rows(read([table / "y=1/m=c/a.csv", table / "y=2/m=c"], basePath=table)) == expected
    named = spark.sql(f"SELECT y, n, input_file_name() FROM '{table}' WHERE m = 'c' AND y = 2")
    assert rows(named) == [(2, 21, f"file://{table}/y=2/m=c/a.csv")]
    with fails("INVALID_OPTION", match="not inside the basePath"):
        read(table / "y=1", basePath=table / "y=2")


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["-1", "2", NULL], "int", [-1, 2, None]),
        (["1", "3000000000"], "bigint", [1, 3000000000]),
        (["1", "9" * 20], "decimal(20,0)", [1, Decimal("9" * 20)]),
        (["1.5", "2"], "double", [1.5, 2.0]),
        (["2024-01-31"], "date", [datetime.date(2024, 1, 31)]),
        (["2024-01-31 09%3A30%3A00"], "timestamp", [datetime.datetime(2024, 1, 31, 9, 30)]),
        (["%FF"], "binary", [b"\xff"]),
        (["%C3%A9", "", "5%"], "string", ["é", "", "5%"]),
        ([NULL], "string", [None]),
        *[(texts, "string", texts) for texts in (["007", "8"], ["1.1", "1.10"], ["+1"], ["-0"], ["1.5", "9" * 17])],
    ],
)
def test_inferred_keys_lose_no_text(spark, tmp_path, texts, kind, values):
    frame = spark.read.text(lay_out(tmp_path, {f"k={text}/f": str(i) for i, text in enumerate(texts)}))
    assert frame.dtypes == [("value", "string"), ("k", kind)]
    assert [row.k for row in frame.orderBy("value").collect()] == values


def test_schemas_type_keys_and_folders_win_over_files(spark, tmp_path, fails):
    plain = lay_out(tmp_path / "plain", {"_k=07/f": "a\n"})
    assert rows(spark.read.csv(plain, "_K long, v string")) == [("a", 7)]
    with fails("INVALID_PARTITION_VALUE", match="_k=07"):
        spark.read.csv(plain, "v string, _k date")
    held = lay_out(tmp_path / "held", {"k=1/f": "k,v\n9,a\n"})
    assert rows(spark.read.csv(held, header=True)) == [(1, "a")]
    assert rows(spark.read.csv(held, "k string, v string", header=True)) == [("a", "1")]


@pytest.mark.parametrize(
    ("names", "condition"),
    [
        (["a=1/f", "f"], "CONFLICTING_PARTITION_COLUMN_NAMES"),
        (["a=1/b=1/f", "b=1/a=1/f"], "CONFLICTING_PARTITION_COLUMN_NAMES"),
        (["a=1/A=2/f"], "COLUMN_ALREADY_EXISTS"),
        (["a=1/old/f"], "UNSUPPORTED_PATH"),
    ],
)
def test_inconsistent_layouts_are_refused(spark, tmp_path, fails, names, condition):
    lay_out(tmp_path, dict.fromkeys(names, "x"))
    with fails(condition):
        spark.read.text(tmp_path)
    assert spark.read.text(tmp_path, recursiveFileLookup=True).count() == len(names)


def test_options_choose_files(spark, tmp_path, fails):
    lay_out(tmp_path, {name: name for name in ("a.csv", "b.tsv", "c(1).txt")})
    os.utime(tmp_path / "a.csv", (3600, 3600))

    def names(**options):
        return [row.value[0] for row in spark.read.text(tmp_path, **options).collect()]

    assert names(pathGlobFilter="*.{csv,tsv}") == ["a", "b"] and names(pathGlobFilter="*(1)*") == ["c"]
    assert names(modifiedBefore="1970-01-01T01:30:00") == ["a"]
    assert names(modifiedAfter="1970-01-01T01:30:00") == ["b", "c"]
    spark.conf.set("spark.sql.session.timeZone", "+01:00")
    assert names(modifiedBefore="1970-01-01T01:30:00") == []
    with fails("INVALID_OPTION", match="modifiedAfter"):
        names(modifiedAfter="yesterday")
    (tmp_path / "k=1").symlink_to(tmp_path)
    with fails("UNSUPPORTED_PATH", match="link"):
        names()


@pytest.mark.parametrize(
    ("condition", "expected", "files"),
    [
        ("y = 2 AND m IS NULL", [22], 1),
        ("y * 2 < 3 AND upper(m) LIKE 'A%'", [10], 1),
        ("(y = 1 AND m = 'c' AND n > 0) OR (y = 2 AND m = 'c' AND n < 0)", [11], 2),
        ("y != 1 AND 1 / (y - 1) > 0", [22, 20, 21], 3),
        ("n > 19 AND IF(n > 19, 1 / (y - 1), 0) > 0", [22, 20, 21], 6),
        ("y > 5", [], 0),
    ],
)
def test_filters_prune_files(spark, table, capsys, condition, expected, files):
    frame = spark.read.csv(table, "n int", header=True).where(condition)
    assert [row.n for row in frame.collect()] == expected
    assert {0: "(no files)", 1: "a.csv ["}.get(files, f"a.csv and {files - 1} more") in explained(frame, capsys)


def test_types_do_not_depend_on_the_filter(spark, tmp_path):
    lay_out(tmp_path, {"k=1/a.csv": "n\n1\n", "k=2/a.csv": "n\n" + "1234567\n" * 150_000 + "1.5\n"})
    (row,) = spark.sql(f"SELECT n FROM '{tmp_path}' WHERE k = 1").collect()
    assert repr(row.n) == "1.0"


@pytest.mark.parametrize(
    ("condition", "tests"),
    [
        ("i = 3 AND 5 > l", "i in (3) and l < 5"),
        ("i BETWEEN 1L AND 2.5", "i >= 1 and i <= 2"),
        ("i > -1.5D AND i < 1.5D AND i <= -0.5D", "i >= -1 and i <= 1 and i < 0"),
        ("i IN (1, 2.5, NULL, 3000000000) OR i = 7", "i in (1, 7)"),
        ("s LIKE 'ab_c%' AND i IS NULL", "s >= 'ab' and s < 'ac' and i is null"),
        ("startswith(s, 'a¿') AND i != 1", "s >= 'a¿' and s < 'b' and i is not null"),
        ("NOT b AND d < TIMESTAMP'2024-01-01 10:00:00'", "b in (false) and d <= 2024-01-01"),
        ("c > 1.234 AND c <= 10", "c > 1.23 and c <= 10.00"),
        ("l > 1.5D AND (i = 1 OR l = 1) AND i <=> NULL AND s LIKE '%a' AND NOT i < 1", None),
        ("CAST(c AS INT) = 1 AND TRY_CAST(l AS INT) IS NULL AND i IN (1, l)", None),
        ("i = 1 AND rand() < 2", None),
    ],
)
def test_scans_learn_what_filters_require(spark, tmp_path, capsys, condition, tests):
    lay_out(tmp_path, {"f": "3,4,a,true,2024-01-01,2\n"})
    frame = spark.read.csv(tmp_path, "i int, l long, s string, b boolean, d date, c decimal(5,2)").where(condition)
    assert explained(frame, capsys).partition(" wanting ")[2].strip() == (tests or "")
    assert frame.count() == frame.cache().count()


def test_skipping_never_changes_an_answer(spark, tmp_path):
    generator = random.Random(6)
    numbers = ["-3", "0", "2L", "2.5", "-2.5D", "-0.0D", "0.1F", "0.1D", "300", "1e30", "double('nan')", "NULL"]
    texts = ["''", "'a'", "'a1'", "'a-'", "'b'", "NULL"]
    days = ["DATE'1970-01-02'", "TIMESTAMP'1969-12-30 10:00:00'", "TIMESTAMP_NTZ'1970-01-03 00:00:00'"]
    columns = {
        "tinyint(n)": numbers,
        "n": numbers,
        "float(n / 10)": numbers,
        "CAST(n / 2 AS decimal(4,1))": numbers,
        "'a' || n": texts,
        "date_add(DATE'1970-01-01', int(n))": days,
    }
    frame = spark.range(-4, 6).selectExpr("nullif(id, 5) AS n", "id % 3 AS k")
    frame = frame.selectExpr(*(f"{text} AS c{i}" for i, text in enumerate(columns)), "k")
    frame.write.partitionBy("k").option("maxRecordsPerFile", 1).parquet(tmp_path / "out")
    stored = spark.read.parquet(tmp_path / "out")

    def condition():
        name, values = generator.choice([("k", numbers), *((f"c{i}", v) for i, v in enumerate(columns.values()))])
        operator = generator.choice(["<", "<=", ">", ">=", "=", "!=", "<=>"])
        forms = [f"{name} {operator} {{}}", f"{{}} {operator} {name}", f"{name} IN ({{}}, {{}})", f"{name} IS NULL"]
        return generator.choice(["", "", "NOT "]) + generator.choice(forms).format(*generator.choices(values, k=2))

    for _ in range(150):
        text = generator.choice([" AND ", " OR "]).join(condition() for _ in range(generator.randint(1, 2)))
        assert set(rows(stored.where(text))) == set(rows(frame.where(text))), text


@pytest.mark.parametrize("workers", [None, 2])
def test_any_value_can_name_a_folder(tmp_path, workers):
    values = ["..", ".", "a/b", "/", "A", "a", " ", "%41", "x=y", "\n", "\0", "é", NULL, "_x", "y" * 200, None, ""]
    with Session(workers=workers) as spark:
        frame = spark.createDataFrame([(value, i, -0.0 * (i % 2 * 2 - 1)) for i, value in enumerate(values)])
        frame.toDF(".k,`", "n", "z").write.partitionBy(".k,`", "Z").csv(tmp_path / "out", header=True)
        back = spark.read.csv(tmp_path / "out", header=True, inferSchema=True).where("n >= 0").orderBy("n")
        assert back.columns == ["n", ".k,`", "z"]
        assert [(row[1], str(row.z)) for row in back.collect()] == [
            (value or None, ("0.0", "-0.0")[i % 2]) for i, value in enumerate(values)
        ]
    assert [path.name for path in tmp_path.iterdir()] == ["out"] and (tmp_path / "out/_SUCCESS").exists()


def test_bad_keys_write_nothing(spark, tmp_path, fails):
    frame = spark.range(2).select("id", F.array("id").alias("list"), F.lit("/" * 90).alias("long"))
    for keys, condition in [
        (["long"], "INVALID_PARTITION_VALUE"),
        (["list"], "INVALID_PARTITION_COLUMN_DATA_TYPE"),
        (["id", "ID"], "COLUMN_ALREADY_EXISTS"),
        (["lung"], "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        (["id", "long"], "ALL_PARTITION_COLUMNS_NOT_ALLOWED"),
    ]:
        with fails(condition):
            (frame if keys == ["list"] else frame.drop("list")).write.save(tmp_path / "out", "csv", None, keys)
    assert not list(tmp_path.iterdir())


def test_parts_are_few_and_keep_the_order(tmp_path):
    with Session(threads=2, memory="32M") as spark:
        frame = spark.range(400_000).withColumn("k", F.col("id") % 20)
        frame.write.partitionBy("k").csv(tmp_path / "a", compression="zstd")
        assert parts(tmp_path / "a") == sorted(f"k={k}/part_{k:05}.csv.zst" for k in range(20))
        ids = spark.read.csv(tmp_path / "a", "id long").where("k = 7").collect()
        assert [row.id for row in ids] == list(range(7, 400_000, 20))
        frame.limit(100).write.partitionBy("k").csv(tmp_path / "b", maxRecordsPerFile=3)
        assert [path.read_text() for path in sorted(tmp_path.glob("b/k=1/*"))] == ["1\n21\n41\n", "61\n81\n"]
        spark.conf.set("spark.sql.files.maxRecordsPerFile", 5)
        spark.range(10).write.csv(tmp_path / "c")
        assert len(parts(tmp_path / "c")) == 2
        frame.where("id < 0").write.partitionBy("k").csv(tmp_path / "d")
        assert os.listdir(tmp_path / "d") == ["_SUCCESS"]


def test_many_keys_need_few_descriptors(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with Session(threads=2, memory="32M") as spark:
        writer = spark.range(600).selectExpr("id", "id % 150 AS k").write.partitionBy("k")
        resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 40, limits[1]))
        try:
            writer.parquet(tmp_path / "out")
            writer.parquet(tmp_path / "out", "append")
            assert spark.read.parquet(tmp_path / "out").where("id % 150 = k").count() == 1200
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_random_saves_follow_their_modes(spark, tmp_path):
    generator, out, expected = random.Random(6), tmp_path / "out", []
    for _ in range(25):
        new = [(generator.randrange(99), generator.randrange(3), generator.choice(["p", None])) for _ in range(3)]
        mode = generator.choice(["append", "append", "dynamic", "dynamic", "overwrite", "ignore"])
        spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic" if mode == "dynamic" else "static")
        writer = spark.createDataFrame(new, "n int, a int, b string").write.partitionBy("a", "b")
        writer.csv(out, "overwrite" if mode == "dynamic" else mode)
        if mode != "ignore" or not expected:
            gone = {"append": [], "dynamic": [row[1:] for row in new]}.get(mode, [row[1:] for row in expected])
            expected = [row for row in expected if row[1:] not in gone] + new
        assert sorted(rows(spark.read.csv(out, "n int")), key=str) == sorted(expected, key=str)
    spark.read.csv(out, "n int").write.partitionBy("n").csv(out, "overwrite")
    assert spark.read.csv(out).count() == len(expected)


def test_only_outputs_are_replaced(spark, tmp_path, fails):
    part = "part-00000-1b2c.c000.csv"
    out = lay_out(tmp_path / "out", {f"k=5/{part}": "9\n", f"k=5/.{part}.crc": "", "._SUCCESS.crc": "", "_SUCCESS": ""})
    (out / "k=5").chmod(0o700)
    frame = spark.range(1).withColumn("k", F.lit(6))
    for keys in ([], ["id"]):
        with fails("CONFLICTING_PARTITION_COLUMN_NAMES"):
            frame.write.partitionBy(keys).csv(out, "append")
    frame.write.partitionBy("k").csv(out, "overwrite", partitionOverwriteMode="dynamic")
    assert rows(spark.read.csv(out, "id int")) == [(9, 5), (0, 6)] and (out / "k=5").stat().st_mode & 0o777 == 0o700
    lay_out(out, {"k=5/notes.txt": "keep"})
    with fails("PATH_ALREADY_EXISTS", match="k=5/notes.txt"):
        frame.write.csv(out, "overwrite")
    assert len(parts(out)) == 2


def test_appends_to_the_same_folders_lose_nothing(spark, tmp_path):
    def append(number):
        with Session(threads=1) as own:
            own.range(3).withColumn("n", F.lit(number)).write.partitionBy("id").csv(tmp_path / "out", "append")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(12)))
    assert sorted(rows(spark.read.csv(tmp_path / "out", "n int"))) == [(n, k) for n in range(12) for k in range(3)]


def test_a_save_to_one_folder_leaves_the_others_alone(spark, tmp_path):
    out = tmp_path / "out"

    def save(mode, *new):
        spark.createDataFrame(new, "n int, a int, b int").write.partitionBy("a", "b").csv(out, mode)

    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    save("error", (0, 1, 1), (1, 10, 1), (2, 10, 2))
    untouched = (out / "a=1").stat().st_ino
    os.utime(out / "_SUCCESS", (0, 0))
    for mode, new in [
        ("append", [(3, 10, 1)]),
        ("append", [(4, 10, 1), (5, 10, 11)]),
        ("overwrite", [(6, 10, 2)]),
        ("overwrite", [(7, 2, 1)]),
    ]:
        save(mode, *new)
        assert (out / "a=1").stat().st_ino == untouched
    expected = [(0, 1, 1), (1, 10, 1), (3, 10, 1), (4, 10, 1), (5, 10, 11), (6, 10, 2), (7, 2, 1)]
    assert rows(spark.read.csv(out, "n int")) == expected and (out / "_SUCCESS").stat().st_mtime > 0
    lay_out(out, {"_metadata": "a summary of the old parts"})
    save("append", (8, 2, 1))
    assert sorted(os.listdir(out)) == ["_SUCCESS", "a=1", "a=10", "a=2"] and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("name", ["part-12345.pdf", "part_00001_drawing.dwg", "data_1.csv", "part-1.txt", "k=1/a.csv"])
def test_names_like_those_of_parts_are_no_output(spark, tmp_path, fails, name):
    lay_out(tmp_path, {name: "mine"})
    with fails("PATH_ALREADY_EXISTS", match=name):
        spark.range(1).write.csv(tmp_path, "overwrite")
    assert (tmp_path / name).read_text() == "mine"


def test_the_folders_of_other_tools_take_more_rows_of_their_format(spark, tmp_path, fails):
    lay_out(tmp_path, {"k=a%20b/data_0.csv": "1\n", "k=c/part-0.csv": "2\n"})
    writer = spark.sql("SELECT 3 AS n, 'a b' AS k").write.partitionBy("k")
    with fails("PATH_ALREADY_EXISTS", match="parquet cannot be added"):
        writer.parquet(tmp_path, "append")
    writer.csv(tmp_path, "append")
    assert sorted(rows(spark.read.csv(tmp_path, "n int"))) == [(1, "a b"), (2, "c"), (3, "a b")]
    with fails("PATH_ALREADY_EXISTS"):
        writer.csv(tmp_path, "overwrite", partitionOverwriteMode="dynamic")
    writer.csv(tmp_path, "overwrite", partitionOverwriteMode="static")
    assert rows(spark.read.csv(tmp_path, "n int")) == [(3, "a b")]


def test_an_output_keeps_its_owner_and_access_list(spark, tmp_path):
    out = lay_out(tmp_path / "out", {"k=1/part_00000.csv": "1\n"})
    # As Linux stores it: all rights for the owner, reading for user 1234, and nothing for the group or others.
    entries = [(1, 7, -1), (2, 5, 1234), (4, 0, -1), (16, 5, -1), (32, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    group = 4321 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    for folder in (out, out / "k=1"):
        os.chown(folder, -1, group)
        os.setxattr(folder, "system.posix_acl_access", rights)
    spark.sql("SELECT 2 AS n, 1 AS k").write.partitionBy("k").csv(out, "append")
    for folder in (out, out / "k=1"):
        assert folder.stat().st_gid == group and os.getxattr(folder, "system.posix_acl_access") == rights


@pytest.mark.parametrize("glob", ["", "/*.csv"])
def test_a_listing_during_appends_misses_no_old_part(tmp_path, glob):
    out = lay_out(tmp_path / "out", {"part_00000.csv": "1\n"})
    for number in range(1, 400):
        os.link(out / "part_00000.csv", out / f"part_{number:05}{'-' * 150}.csv")

    def append():
        with Session(threads=1) as own:
            for _ in range(10):
                own.range(1).write.csv(out, "append")

    with ThreadPoolExecutor(1) as pool:
        appending = pool.submit(append)
        while not appending.done():
            assert len(_nohassle.list_files(f"{out}{glob}")) >= 400
        appending.result()


def test_two_stars_match_at_any_depth(spark, table, fails, monkeypatch):
    lay_out(table, {"y=1/_old/a.csv": "n\n0\n", "y=2/m=c/notes.txt": "x"})
    assert rows(spark.sql(f"SELECT * FROM '{table}/**/*.csv' WHERE m = 'c'")) == [(11, 1, "c"), (21, 2, "c")]
    assert spark.read.csv(f"{table}/y=*/**/m=c/*.{{csv,tsv}}", header=True).columns == ["n", "m"]
    with fails("PATH_NOT_FOUND"):
        spark.read.csv(f"{table}/**/*.tsv")
    with fails("LIMIT_EXCEEDED"):
        spark.read.csv(f"{table}/**/m=c/**")
    monkeypatch.chdir(lay_out(table.parent / "tree", {name: name for name in ("a", "b/a", "b/c/d", "_k=1/a")}))
    for glob, names in {"**/a": ["a", "b/a"], "b/**": ["b/a", "b/c/d"], "**/c": ["b/c/d"], "*/a": ["b/a"]}.items():
        hidden_key = ["_k=1/a"] if glob.endswith("a") else []
        assert [row.value for row in spark.read.text(glob, recursiveFileLookup=True).collect()] == hidden_key + names


def test_file_urls_name_no_relative_path(spark, tmp_path, fails, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spark.range(2).write.csv(f"file://localhost{tmp_path}/out")
    with fails("UNSUPPORTED_PATH", match="host"):
        spark.range(2).write.csv("file://data/out")
    assert os.listdir() == ["out"] and spark.read.csv(f"file:{tmp_path}/out").count() == 2


def test_an_old_output_may_be_spelt_in_any_way(spark, tmp_path, fails, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.symlink("out", "link")
    for path, mode in [("out", "error"), ("out/", "overwrite"), ("out/./", "overwrite"), ("link", "append")]:
        spark.range(1).write.csv(path, mode)
    for path in ("link", "link/"):
        with fails("PATH_ALREADY_EXISTS", match="is a link"):
            spark.range(1).write.csv(path, "overwrite")
    monkeypatch.chdir("out")
    with fails("PATH_ALREADY_EXISTS", match="current folder"):
        spark.range(1).write.csv("../out", "overwrite")
    assert spark.read.csv(".").count() == 2


def test_a_cache_tells_keys_apart(spark, tmp_path):
    lay_out(tmp_path, {"t/k=1/f": "x"})
    for path, expected in (("t", [("x", 1)]), ("t/k=1", [("x",)])):
        assert rows(spark.read.text(tmp_path / path).cache(str(tmp_path / "cache"))) == expected
