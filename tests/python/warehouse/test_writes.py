"""Saving and inserting rows: what the server holds afterwards, and what others see meanwhile."""

import contextlib
import datetime as dt
import os
import random
import select
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Context, Decimal
from urllib.parse import urlsplit

import psycopg
import pytest
from watching import children_of, is_waiting, output_of, wait_until

from nohassle.errors import PySparkException
from nohassle.sql import functions as F

either_way = pytest.mark.parametrize("pushdown", ["always", "never"])


def stored(pg, table="t", columns="*"):
    return pg.execute(f"SELECT {columns} FROM {table} ORDER BY 1").fetchall()


def declared(pg, table="t"):
    query = """SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
               FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped"""
    return pg.execute(query, [table]).fetchone()[0]


def random_type(rng):
    precision = rng.randint(1, 38)
    scale = rng.randint(0, precision)

    def whole(bits):
        return rng.choice([-(2**bits), 2**bits - 1, 0, rng.randrange(-(2**bits), 2**bits)])

    def decimal():
        bound = 10 ** rng.randint(0, precision)
        return Decimal(rng.randrange(1 - bound, bound)).scaleb(-scale, Context(prec=38))

    name, make = rng.choice(
        [
            ("boolean", lambda: rng.random() < 0.5),
            ("tinyint", lambda: whole(7)),
            ("smallint", lambda: whole(15)),
            ("int", lambda: whole(31)),
            ("bigint", lambda: whole(63)),
            ("float", lambda: rng.choice([float("inf"), -0.0, whole(10) / 8])),
            ("double", lambda: rng.choice([float("-inf"), 5e-324, rng.random()])),
            *[(f"decimal({precision},{scale})", decimal)] * 4,
            ("string", lambda: "".join(rng.choices("a\\\t\n'\"é😀{,", k=rng.choice([0, 3, 12, 13, 40])))),
            ("binary", lambda: rng.randbytes(rng.randrange(40))),
            ("date", lambda: dt.date(1, 1, 1) + dt.timedelta(rng.randrange(3_000_000))),
            ("timestamp_ntz", lambda: dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=whole(55))),
            ("timestamp", lambda: dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + dt.timedelta(microseconds=whole(55))),
            ("interval day to second", lambda: dt.timedelta(microseconds=whole(50))),
        ]
    )

    def or_null(make):
        return lambda: None if rng.random() < 0.2 else make()

    if rng.random() < 0.3:
        return f"array<{name}>", or_null(lambda: [or_null(make)() for _ in range(rng.randrange(5))])
    return name, or_null(make)


@pytest.mark.parametrize("settings", [{"pushdown": "always"}, {"pushdown": "never", "workers": 2}], ids=str)
def test_random_rows_come_back(connect, pg, settings):
    spark = connect(**settings)
    for seed in range(4):
        rng = random.Random(seed)
        types = [random_type(rng) for _ in range(25)]
        rows = [(i, *(make() for _, make in types)) for i in range(rng.choice([1, 70, 300]))]
        schema = ", ".join(["id int", *(f'`C "{i}\\` {name}' for i, (name, _) in enumerate(types))])
        spark.createDataFrame(rows, schema).write.mode("overwrite").saveAsTable("t")
        assert stored(pg) == rows
        spark.table("t").write.saveAsTable(f"copy{seed}")
        spark.table("t").write.insertInto(f"copy{seed}", overwrite=True)
        assert stored(pg, f"copy{seed}") == rows
        assert declared(pg, f"copy{seed}") == declared(pg)


STORED_TYPES = {
    "uuid": "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    "json": """'{"b": 1,  "a": 2}'""",
    "jsonb": """'{"b": [1.50]}'""",
    "mood": "'glad'",
    "mood[]": "'{sad,NULL}'",
    "short": "'abc'",
    "short[]": "'{ab}'",
    "char(4)": "'ab'",
    "varchar(4)": "'ab '",
    "uuid[]": "'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'",
    "numeric(5,-2)": "1200",
    "date": "'infinity'",
    "timestamptz": "'-infinity'",
    "timestamp[]": "'{infinity,0044-03-15 BC}'",
    "interval year to month": "'-14 months'",
    "interval": "'1 month 2 days 3 seconds'",
}
SENT_AS_TEXT = {
    "time": "'23:59:58.5'",
    "inet": "'10.0.0.0/8'",
    "point": "'(1,2)'",
    "bit(3)": "'101'",
    "oid": "4000000000",
    "int4range[]": """'{"[1,5)"}'""",
    "int[][]": "'{{1,2},{3,4}}'",
    "money": "'1.25'",
}


@either_way
@pytest.mark.parametrize("types", [STORED_TYPES, STORED_TYPES | SENT_AS_TEXT], ids=["binary", "text"])
def test_what_is_read_can_be_written(connect, pg, pushdown, types):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    pg.execute(f"""CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN short AS varchar(3);
                   CREATE TABLE t ({columns}); CREATE TABLE u ({columns});
                   INSERT INTO t VALUES ({", ".join(types.values())}); INSERT INTO t DEFAULT VALUES""")
    spark = connect(pushdown=pushdown)
    spark.table("t").write.insertInto("u")
    spark.table("u").write.mode("overwrite").saveAsTable("u")
    assert stored(pg, "u", "u::text") == stored(pg, "t", "t::text")
    assert declared(pg, "u") == declared(pg)


def test_modes_and_matching(spark, pg, fails):
    frame = spark.createDataFrame([(1, 2)], "a int, b int")
    swapped = frame.select(F.col("b").alias("B"), "a")
    frame.write.saveAsTable("t")
    frame.write.mode("ignore").saveAsTable("T")
    swapped.write.mode("append").saveAsTable("public.t")
    swapped.write.insertInto("t")
    assert stored(pg) == [(1, 2), (1, 2), (2, 1)]
    swapped.write.mode("overwrite").insertInto("t")
    swapped.writeTo("t").append()
    assert stored(pg) == [(1, 2), (2, 1)]
    for condition, write in [
        ("TABLE_OR_VIEW_ALREADY_EXISTS", lambda: frame.write.saveAsTable("t")),
        ("TABLE_OR_VIEW_NOT_FOUND", lambda: frame.write.insertInto("none")),
        ("TABLE_OR_VIEW_NOT_FOUND", lambda: frame.writeTo("none").replace()),
        ("SCHEMA_NOT_FOUND", lambda: frame.write.saveAsTable("none.t")),
        ("INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS", lambda: frame.select("a").write.insertInto("t")),
        ("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA", lambda: frame.select("a").writeTo("t").append()),
        ("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", lambda: frame.toDF("a", "c").writeTo("t").append()),
        ("COLUMN_ALREADY_EXISTS", lambda: frame.toDF("a", "A").write.saveAsTable("u")),
        ("INVALID_IDENTIFIER", lambda: frame.toDF("a", "é" * 32).write.saveAsTable("u")),
        ("INVALID_IDENTIFIER", lambda: frame.write.saveAsTable("t" * 64)),
        ("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", lambda: frame.select(F.struct("a")).write.saveAsTable("u")),
        ("UNSUPPORTED_OPTION", lambda: frame.write.saveAsTable("u", path="somewhere")),
    ]:
        with fails(condition):
            write()
    assert stored(pg, "pg_tables WHERE schemaname = 'public'", "tablename") == [("t",)]


def test_a_long_name_is_not_the_table_that_it_starts_with(spark, pg, fails):
    spark.range(1).write.saveAsTable("t" * 63)
    with fails("INVALID_IDENTIFIER"):
        spark.range(5).write.mode("overwrite").saveAsTable("t" * 64)
    assert stored(pg, "t" * 63) == [(0,)]


@either_way
def test_store_assignment(connect, pg, pushdown, fails):
    pg.execute("""CREATE TABLE one AS SELECT 1 AS n;
                  CREATE TABLE t (i int PRIMARY KEY, d numeric(4,1), s varchar(5), free numeric, u uuid)""")
    spark = connect(pushdown=pushdown)

    def insert(values):
        spark.sql(f"INSERT INTO t SELECT {values} FROM one")

    insert("n * 2.7, 0.25, 1e7 * n, 1e-30 * n, '{A0EEBC999C0B4EF8BB6D6BB9BD380A11}'")
    for condition, values, reason in [
        ("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", "'1', 0, '', 0, NULL", '"i"'),
        ("CAST_OVERFLOW_IN_TABLE_INSERT", "n + 3000000000, 0, '', 0, NULL", ""),
        ("CAST_OVERFLOW_IN_TABLE_INSERT", "n, n * 1000, '', 0, NULL", ""),
        ("EXCEED_LIMIT_LENGTH", "n, 0, 'abcdef', 0, NULL", "too long"),
        ("CAST_INVALID_INPUT", "n, 0, '', 0, 'a0ee'", "uuid"),
        ("WAREHOUSE_RAISED", "n, 0, char(0), 0, NULL", "0x00.*column s"),
        ("DIVIDE_BY_ZERO", "1 / (n - 1), 0, '', 0, NULL", ""),
        ("CONSTRAINT_VIOLATION", "n + 1, 0, '', 0, NULL", "t_pkey"),
    ]:
        with fails(condition, match=reason):
            insert(values)
    expected = (2, Decimal("0.3"), "1.0E7", Decimal("1e-30"), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
    assert stored(pg, columns="i, d, s, free, u::text") == [expected]


@either_way
def test_columns_that_the_server_fills(connect, pg, pushdown):
    pg.execute("""CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int, twice int GENERATED ALWAYS AS (2 * n)
                  STORED, note text DEFAULT 'none')""")
    spark = connect(pushdown=pushdown)
    spark.sql("SELECT 5 AS n").write.mode("overwrite").saveAsTable("t")
    spark.sql("INSERT INTO t VALUES (6, 'given')")
    spark.table("t").withColumn("n", F.col("n") + 1).write.mode("overwrite").saveAsTable("t")
    assert stored(pg) == [(1, 6, 12, "none"), (2, 7, 14, "given")]


@either_way
def test_partitions_views_triggers_and_keys(connect, pg, pushdown, fails):
    pg.execute("""
        CREATE TABLE t (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (2); CREATE TABLE high PARTITION OF t DEFAULT;
        CREATE VIEW v AS SELECT id FROM t WHERE id > 0;
        CREATE TABLE log (id bigint);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO log VALUES (NEW.id); RETURN NEW; END';
        CREATE TRIGGER note AFTER INSERT ON high FOR EACH ROW EXECUTE FUNCTION note();
        CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE);
        INSERT INTO tree VALUES (1, NULL), (2, 1)""")
    spark = connect(pushdown=pushdown)
    spark.range(3).write.insertInto("t")
    spark.sql("INSERT OVERWRITE v SELECT id + 1 FROM v")
    assert (stored(pg, "low"), stored(pg, "high"), stored(pg, "log")) == ([(0,)], [(2,), (3,)], [(2,), (2,), (3,)])
    spark.sql("INSERT OVERWRITE tree TABLE tree")
    assert stored(pg, "tree") == [(1, None), (2, 1)]
    pg.execute("CREATE TABLE child (id bigint REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (2)")
    for target in ("t", "v", "high"):
        with fails("UNSUPPORTED_OVERWRITE.TABLE", match="child"):
            spark.sql(f"INSERT OVERWRITE {target} TABLE {target}")
    assert stored(pg, "child") == [(2,)]


@either_way
def test_an_overwrite_keeps_the_table_and_old_snapshots(connect, pg, url, pushdown):
    pg.execute("""CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2); CREATE VIEW v AS TABLE t;
                  GRANT SELECT ON t TO PUBLIC; COMMENT ON TABLE t IS 'kept'""")
    identity = "oid, relacl::text, relhasindex, obj_description(oid)"
    before = stored(pg, "pg_class WHERE relname = 't'", identity)
    spark = connect(pushdown=pushdown)
    cached = spark.table("t").cache()
    assert cached.agg(F.max("id")).first() == (2,)
    with psycopg.connect(url) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        spark.table("v").select((F.col("id").cast("long") + 1).alias("id")).write.mode("overwrite").saveAsTable("t")
        assert stored(reader) == [(1,), (2,)]
    assert stored(pg, "v") == [(2,), (3,)]
    assert stored(pg, "pg_class WHERE relname = 't'", identity) == before
    assert cached.agg(F.max("id")).first() == (3,)


@either_way
def test_an_overwrite_with_other_columns(connect, pg, pushdown, fails):
    pg.execute("CREATE TABLE t (a int, b text, c int); INSERT INTO t VALUES (3, 'x', 0); GRANT SELECT ON t TO PUBLIC")
    spark = connect(pushdown=pushdown)
    spark.sql("CREATE OR REPLACE TABLE t AS SELECT a / 2 AS a, b, true AS d FROM t")
    assert declared(pg) == "a double precision, b text, d boolean"
    assert spark.table("t").collect() == [(1.5, "x", True)]
    assert pg.execute("SELECT has_table_privilege('public', 't', 'SELECT')").fetchone() == (True,)
    pg.execute("CREATE INDEX ON t (b)")
    with fails("UNSUPPORTED_OVERWRITE.TABLE", match='"b"'):
        spark.table("t").drop("b").write.mode("overwrite").saveAsTable("t")
    assert stored(pg) == [(1.5, "x", True)]


@either_way
def test_an_overwrite_waits_for_a_writer_and_reads_its_rows(connect, pg, url, pushdown):
    pg.execute("CREATE TABLE t AS SELECT 1 AS n")
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as writer:
        writer.execute("INSERT INTO t VALUES (2)")
        done = pool.submit(connect(pushdown=pushdown).sql, "INSERT OVERWRITE t SELECT n * 10 FROM t")
        wait_until(lambda: is_waiting(pg))
        writer.commit()
        done.result()
    assert stored(pg) == [(10,), (20,)]


def test_a_deadlock_through_the_workers_ends(connect, pg, url, fails):
    pg.execute("CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE s AS SELECT 2 AS n")
    frame = connect(pushdown="never").table("s")
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as other:
        other.execute("LOCK s")
        done = pool.submit(frame.write.insertInto, "t")
        wait_until(lambda: is_waiting(pg))
        other.execute("LOCK t")
        with fails("WAREHOUSE_DEADLOCK"):
            done.result()
    assert stored(pg) == [(1,)]


def test_a_drop_does_not_wait_for_an_unfinished_iterator(connect, pg, fails):
    pg.execute("CREATE TABLE t AS SELECT generate_series(1, 100000) AS n")
    spark = connect(split_bytes=32768)
    rows = spark.table("t").toLocalIterator()
    next(rows)
    spark.sql("DROP TABLE t")
    with fails("TABLE_OR_VIEW_NOT_FOUND"):
        list(rows)


def test_concurrent_overwrites_leave_one_set(connect, pg):
    frames = [connect().range(5000).select(F.lit(n).alias("n")) for n in range(3)]
    for _ in ("creating", "replacing"):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda frame: frame.write.mode("overwrite").saveAsTable("t"), frames))
        assert stored(pg, columns="count(*), count(DISTINCT n)") == [(5000, 1)]


def test_a_type_that_widens_late(spark, pg, tmp_path):
    (tmp_path / "n.csv").write_text("n\n" + "1\n" * 300_000 + "0.5\n")
    spark.read.csv(tmp_path / "n.csv", header=True, inferSchema=True).write.saveAsTable("t")
    assert stored(pg, columns="count(*), sum(n)") == [(300_001, 300_000.5)]


def copied_rows(pg):
    query = "SELECT coalesce(sum(tuples_processed), 0) FROM pg_stat_progress_copy WHERE datname = current_database()"
    return pg.execute(query).fetchone()[0]


@pytest.mark.parametrize("victim", ["submitter", "worker", "interrupt"])
def test_a_job_that_is_stopped_changes_nothing(start_nhctl, pg, url, victim):
    pg.execute("CREATE TABLE t AS SELECT -1::bigint AS id")
    process = start_nhctl(
        "sql", "--warehouse", url, "--workers=1", "INSERT OVERWRITE t SELECT id FROM range(1000000000000)"
    )
    try:
        wait_until(lambda: copied_rows(pg) > 0)
        assert stored(pg) == [(-1,)]
        pid = int(children_of(process.pid)[0]) if victim == "worker" else process.pid
        os.kill(pid, signal.SIGINT if victim == "interrupt" else signal.SIGKILL)
        process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == {"submitter": -9, "worker": 1, "interrupt": 130}[victim]
    wait_until(lambda: copied_rows(pg) == 0)
    assert stored(pg) == [(-1,)]


@contextlib.contextmanager
def cut_at_commit(url, delivers):
    """The URL of a relay that hangs up at the first COMMIT, before or after it has reached the server."""
    parts = urlsplit(url)
    cuts = []

    def relay(client):
        with client, socket.create_connection((parts.hostname, parts.port)) as server, contextlib.suppress(OSError):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                if not cuts and b"COMMIT\0" in data and (source is server) == delivers:
                    cuts.append(data)
                    return
                (client if source is server else server).sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=relay, args=listener.accept()[:1], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        place = f"{parts.username}:{parts.password}@127.0.0.1:{listener.getsockname()[1]}"
        yield parts._replace(netloc=place, query="sslmode=disable").geturl()
        listener.shutdown(socket.SHUT_RDWR)
    assert cuts


def test_a_commit_whose_reply_is_lost(connect, pg, url):
    pg.execute("CREATE TABLE t (id bigint)")
    with cut_at_commit(url, delivers=True) as relay:
        connect(warehouse=relay).range(1).write.insertInto("t")
    with cut_at_commit(url, delivers=False) as relay, pytest.raises(PySparkException, match="nothing was written"):
        connect(warehouse=relay).range(5, 6).write.insertInto("t")
    assert stored(pg) == [(0,)]


def test_jdbc(connect, pg, jdbc, fails):
    url, properties = jdbc
    frame = connect(warehouse=None).createDataFrame([(1, "a")], "id int, s string")
    frame.write.option("createTableColumnTypes", "s varchar(9)").jdbc(url, "public.T", properties=properties)
    writer = frame.select("id").write.format("jdbc").options(url=url, dbtable="t", batchsize=10, **properties)
    writer.mode("append").save()
    assert (declared(pg), stored(pg, columns="s")) == ("id integer, s character varying(9)", [("a",), (None,)])
    writer.mode("overwrite").option("truncate", True).save()
    assert stored(pg) == [(1, None)]
    with fails("UNSUPPORTED_OPTION", match="createTableOptions"):
        writer.option("createTableOptions", "x").save()


def test_statements(spark, pg, fails):
    for statement in [
        "CREATE DATABASE shop",
        "CREATE SCHEMA IF NOT EXISTS SHOP",
        "CREATE TABLE shop.t (id int NOT NULL COMMENT 'it\\'s', code char(2), tags array<string>)",
        "CREATE TABLE IF NOT EXISTS shop.t AS SELECT 1",
        "INSERT INTO shop.t VALUES (0, 'z', NULL)",
        "TRUNCATE TABLE shop.t",
        "INSERT INTO TABLE shop.t (code, id) VALUES ('a', 1)",
        "WITH w AS (SELECT 2 AS id, array('x') AS tags) INSERT INTO shop.t BY NAME (SELECT * FROM w)",
        "CREATE TABLE u AS SELECT upper(code) AS code FROM shop.t",
        "DROP TABLE IF EXISTS none",
    ]:
        spark.sql(statement)
    assert stored(pg, "shop.t") == [(1, "a ", None), (2, None, ["x"])]
    assert stored(pg, "pg_attribute WHERE attrelid = 'u'::regclass AND attnum = 1", "attcollation") == [(100,)]
    assert spark.catalog.listColumns("shop.t")[0].description == "it's"
    for condition, statement in [
        ("SCHEMA_NOT_EMPTY", "DROP DATABASE shop"),
        ("SCHEMA_ALREADY_EXISTS", "CREATE DATABASE shop"),
        ("TABLE_OR_VIEW_NOT_FOUND", "DROP TABLE none"),
        ("CONSTRAINT_VIOLATION", "INSERT INTO shop.t (code) VALUES ('a')"),
        ("UNSUPPORTED_FEATURE", "CREATE TABLE v (id int) PARTITIONED BY (id)"),
    ]:
        with fails(condition):
            spark.sql(statement)
    spark.sql("DROP DATABASE shop CASCADE")
    spark.sql("DROP TABLE u")
    assert not spark.catalog.databaseExists("shop") and not spark.catalog.tableExists("u")


JOBS = {
    "job.sql": "CREATE TABLE u AS SELECT n + 1 AS n FROM t; INSERT OVERWRITE t VALUES (7)",
    "job.py": """from nohassle.sql import Session
spark = Session()
spark.table("t").selectExpr("n + 1 AS n").write.saveAsTable("u")
spark.sql("INSERT OVERWRITE t VALUES (7)")""",
    "job.c": """#include <nohassle.h>
int main(void) {
    nh_session *session = nh_open();
    nh_save_table(nh_select(nh_table(session, "t"), "n + 1 AS n"), "u", NULL);
    nh_insert_into(nh_range(session, 7, 8), "t", "overwrite");
    return nh_close(session);
}""",
}


@pytest.mark.parametrize("job", JOBS)
def test_explaining_and_running_a_job(start_nhctl, pg, url, tmp_path, job):
    pg.execute("CREATE TABLE t AS SELECT 1 AS n")
    (tmp_path / job).write_text(JOBS[job])
    cache = str(tmp_path / "cache")
    plan = output_of(start_nhctl("explain", "--warehouse", url, job, XDG_CACHE_HOME=cache))
    assert 'no row leaving the warehouse:\nCREATE TABLE "public"."u"' in plan and 'COPY "public"."t"' in plan
    assert stored(pg, columns="n, to_regclass('u')") == [(1, None)]
    output_of(start_nhctl("submit", "--warehouse", url, job, XDG_CACHE_HOME=cache))
    assert (stored(pg), stored(pg, "u")) == ([(7,)], [(2,)])


@pytest.mark.parametrize("last", ["n", "n + 0"])
def test_given_rows_are_written_by_the_columns_picked(connect, pg, last):
    pg.execute("CREATE TABLE t (a bigint, b text, c bigint)")
    rows = [(None if n % 9 == 0 else f"the text of row {n}", 0.5, n) for n in range(20_000)]
    given = connect().createDataFrame(rows, "s string, unused double, n bigint")
    given.select("n", F.col("s").alias("renamed")).selectExpr("n", "renamed", last).write.insertInto("t")
    assert stored(pg) == [(n, text, n) for text, _, n in rows]
