"""What goes to the warehouse: judged by the explanation, by the bytes on the wire, and by the server's statistics."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from nohassle.errors import PySparkException
from nohassle.sql import Session, Window
from nohassle.sql import functions as F

ROWS = 100_000
FEW_BYTES = 60_000  # Logging in and describing tables take some; any column of the whole table takes 600,000.


def same(name):
    """The int column, by way of a function that has no SQL."""
    return F.initcap(F.col(name).cast("string")).try_cast("int")


@pytest.fixture(scope="module", autouse=True)
def tables(admin):
    admin.execute(f"""
        CREATE SCHEMA placed;
        CREATE TABLE placed.big WITH (autovacuum_enabled = off) AS
        SELECT n AS id, n % 10000 AS k, n % 7 AS g, 'text number ' || n AS s FROM generate_series(0, {ROWS - 1}) AS n;
        CREATE INDEX ON placed.big (k);
        CREATE TABLE placed.small AS SELECT n AS k, n % 3 AS h FROM generate_series(0, 299) AS n;
        ANALYZE placed.big, placed.small;
        SELECT pg_stat_force_next_flush()""")
    yield
    admin.execute("DROP SCHEMA placed CASCADE")


class Wire:
    """A relay to the server that keeps what clients send, and counts the bytes that come back."""

    def __init__(self, url):
        parts = urlsplit(url)
        self.server = (parts.hostname, parts.port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{parts.port}/", f":{self.listener.getsockname()[1]}/")
        self.up, self.down = [], []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError), self.listener:
            while True:
                threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, client):
        with client, socket.create_connection(self.server) as server:
            back = threading.Thread(target=self.relay, args=(server, client, self.down), daemon=True)
            back.start()
            self.relay(client, server, self.up)
            back.join()

    def relay(self, source, target, kept):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                kept.append(data)
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    @property
    def sent(self):
        return b"".join(self.up).decode(errors="replace")

    @property
    def received(self):
        return sum(map(len, self.down))


@pytest.fixture
def wire(url):
    relay = Wire(url)
    yield relay
    relay.listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def spark(connect, wire):
    return connect(warehouse=wire.url)


@pytest.fixture
def big(spark):
    return spark.table("placed.big")


@pytest.fixture
def keys(spark, tmp_path):
    """A CSV file with a row for k = 0, 1000, 2000 and so on, each of which the big table has ten times."""
    (tmp_path / "keys.csv").write_text("k,tag\n" + "".join(f"{n * 1000},t{n % 2}\n" for n in range(10)))
    return spark.read.csv(str(tmp_path / "keys.csv"), header=True, inferSchema=True)


@pytest.fixture
def explain(capsys):
    def text(frame):
        frame.explain()
        return capsys.readouterr().out

    return text


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def test_a_whole_job_is_one_query(spark, big, wire, explain):
    frame = big.where("id < 700").join(spark.table("placed.small"), "k").groupBy("h").count().orderBy(F.desc("h"))
    text = explain(frame)
    assert text.count("warehouse query") == 1
    assert "every step runs in the warehouse" in text
    assert rows(frame) == [(2, 100), (1, 100), (0, 100)]
    assert wire.received < FEW_BYTES


def test_a_small_query_asks_for_one_estimate(big, wire):
    assert rows(big.where("k = 5").groupBy("k").count().orderBy("k")) == [(5, 10)]
    assert wire.sent.count("EXPLAIN") == 1


def test_a_job_without_tables_never_connects(spark, wire):
    assert spark.range(5).join(spark.range(3), "id").count() == 3
    assert not wire.sent


def test_never_reads_only_the_needed_columns(connect, explain):
    frame = connect(pushdown="never").table("placed.big").where("g = 1").agg(F.max("k"))
    text = explain(frame)
    assert "warehouse query [k int, g int]" in text
    assert "WHERE" not in text
    assert "pushdown is off" in text
    assert rows(frame) == [(9999,)]


def test_a_column_that_only_the_filter_uses_is_not_fetched(big, explain):
    assert "warehouse query [g int]" in explain(big.where("s = 'text number 8'").groupBy(same("g")).count())


@pytest.mark.parametrize(
    "build",
    [
        lambda big: big.where((same("g") >= 0) & (F.col("id") < 3)),
        lambda big: big.where(same("g") >= 0).where("id < 3"),
        lambda big: big.select(F.col("id").alias("n"), same("g")).where("n < 3"),
        lambda big: big.select((F.col("id") + 1).alias("n"), same("g")).where("n < 4"),
        lambda big: big.select("id", same("g")).limit(3),
        lambda big: big.select("id", same("g")).orderBy(F.desc("id")).limit(3),
        lambda big: big.select("id").union(big.select(same("g"))).limit(3),
    ],
)
def test_what_can_go_down_passes_a_local_step(big, wire, build):
    assert len(build(big).collect()) == 3
    assert wire.received < FEW_BYTES


def test_a_conjunct_that_may_fail_sees_no_new_row(big, explain):
    frame = big.where((F.col("id") < 7) & (same("g") != 0) & (F.lit(12) % F.col("g") == 0))
    assert sorted(row.id for row in frame.collect()) == [1, 2, 3, 4, 6]
    assert "% g" in explain(frame).split("stays on the workers")[1]


def test_order_survives_a_local_step(big):
    frame = big.where("id < 5000").orderBy(F.desc("id")).select(same("id"))
    assert rows(frame) == [(n,) for n in range(4999, -1, -1)]


def test_partitions_that_were_asked_for_are_kept(connect):
    frame = connect(pushdown="always").table("placed.small").repartition(3).where("k >= 0")
    assert frame.select(F.spark_partition_id()).distinct().count() == 3


def test_a_file_joins_and_aggregates_in_the_warehouse(big, keys, wire):
    assert sorted(rows(big.join(keys, "k").groupBy("tag").count())) == [("t0", 50), ("t1", 50)]
    assert "GROUP BY" in wire.sent
    assert wire.received < FEW_BYTES


@pytest.mark.parametrize("how", ["inner", "right", "semi"])
@pytest.mark.parametrize("labels", [["a'\\", None, "b"], [0.0, -0.0, None]])
def test_many_keys_are_sent_apart_from_their_labels(connect, wire, how, labels):
    def answer(mode):
        spark = connect(warehouse=wire.url, pushdown=mode, batch_rows=128)
        side = spark.createDataFrame([(n // 2 * 50 or None, labels[n % 3]) for n in range(500)], ["k", "label"])
        return sorted(map(repr, spark.table("placed.big").join(side.where("k <=> k"), "k", how).collect()))

    assert answer("always") == answer("never")
    assert wire.sent.count("VALUES") == 1


KEYED_JOINS = {
    "inner": (lambda big, keys: big.join(keys, "k"), 100),
    "wider key": (lambda big, keys: big.join(keys.withColumn("k", F.col("k").cast("bigint")), "k"), 100),
    "unsendable column": (lambda big, keys: big.join(keys.withColumn("m", F.create_map("tag", "k")), "k"), 100),
    "local projection": (lambda big, keys: big.withColumn("g", same("g")).join(keys, "k"), 100),
    "local condition": (lambda big, keys: big.join(keys, (big.k == keys.k) & (F.initcap("tag") != big.s)), 100),
    "two keys": (
        lambda big, keys: big.withColumn("id", same("id")).join(keys.withColumn("g", F.lit(0)), ["k", "g"]),
        15,
    ),
    "left": (lambda big, keys: keys.join(big.withColumn("g", same("g")), "k", "left"), 100),
    "semi": (lambda big, keys: big.withColumn("g", same("g")).join(keys, "k", "semi"), 100),
    "anti": (lambda big, keys: keys.join(big.where(same("g") > 9), "k", "anti"), 10),
    "pushed grouping": (lambda big, keys: big.groupBy("k").count().join(keys, "k"), 10),
    "grouped": (lambda big, keys: big.groupBy("k").agg(F.max(F.initcap("s"))).join(keys, "k"), 10),
}


@pytest.mark.parametrize("name", KEYED_JOINS)
def test_a_small_side_reads_only_matching_rows(spark, big, keys, wire, pg, name):
    def rows_scanned():
        return pg.execute(
            "SELECT seq_tup_read, idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'big'"
        ).fetchone()

    def wait_for_statistics():
        """A backend reports them before it leaves."""
        others = "backend_type = 'client backend' AND datname = current_database() AND pid <> pg_backend_pid()"
        while pg.execute(
            f"SELECT count(*) FROM pg_stat_activity WHERE {others} AND backend_start > %s", [start]
        ).fetchone()[0]:
            time.sleep(0.005)

    start = pg.execute("SELECT now() - interval '1 minute'").fetchone()[0]
    build, count = KEYED_JOINS[name]
    before = rows_scanned()
    assert len(build(big, keys).collect()) == count
    assert wire.received < FEW_BYTES
    spark.stop()
    wait_for_statistics()
    assert 0 < sum(rows_scanned()) - sum(before) < 1000


@pytest.mark.parametrize(("how", "count"), [("left", 300), ("anti", 299), ("full", 309)])
def test_unmatched_rows_of_the_table_are_not_filtered_away(spark, keys, how, count):
    small = spark.table("placed.small").withColumn("h", same("h"))
    assert len(small.join(keys, "k", how).collect()) == count


def test_null_keys_match_where_the_join_says_so(connect, pg, pushdown):
    pg.execute("CREATE TABLE t AS SELECT nullif(n, 2) AS k, n FROM generate_series(1, 50) AS n")
    spark = connect(pushdown=pushdown)
    table, local = spark.table("t").withColumn("n", same("n")), spark.createDataFrame([(None,), (3,)], "j int")
    assert sorted(row.n for row in table.join(local, F.col("k").eqNullSafe(F.col("j"))).collect()) == [2, 3]
    assert [row.n for row in table.join(local, F.col("k") == F.col("j")).collect()] == [3]
    assert not table.join(local.where("j > 5"), F.col("k") == F.col("j")).collect()


def test_a_c_function_runs_once_on_a_side_and_only_on_wanted_rows(start_nhctl, url, tmp_path):
    (tmp_path / "job.c").write_text(r"""
        #include <nohassle.h>
        #include <stdio.h>
        NH_MAP(noted, (int64_t id), (int64_t key)) {
            fputs("called\n", stderr);
            nh_emit(id);
        }
        int main(void) {
            nh_session *session = nh_open();
            nh_frame *big = nh_table(session, "placed.big"), *side = nh_map(nh_range(session, 0, 4), noted);
            /* The server raises on this overflow, so the job is placed twice. */
            nh_show(nh_select(nh_join(big, side, "inner", "k = key"), "max((id + 2) * 1e308) AS most"), 1);
            nh_show(nh_where(nh_with_columns(nh_select(big, "bigint(id) AS id"), noted), "id < 3"), 9);
            return nh_close(session);
        }""")
    for command, shown, calls in [("explain", "runs first", 0), ("submit", "Infinity", 4 + 3)]:
        job = start_nhctl(command, "job.c", NH_WAREHOUSE=url, XDG_CACHE_HOME=str(tmp_path / "cache"))
        out, errors = job.communicate()
        assert (job.returncode, errors) == (0, "called\n" * calls)
        assert shown in out


def test_a_c_function_on_workers_gets_the_rows_of_a_table(start_nhctl, connect, url, tmp_path):
    (tmp_path / "job.c").write_text(r"""
        #include <nohassle.h>
        #include <stdio.h>
        NH_FILTER(is_odd, (int64_t id)) { return id % 2; }
        int main(void) {
            nh_session *session = nh_open();
            nh_frame *odd = nh_filter(nh_table(session, "placed.big"), is_odd);
            printf("%d ", (int)nh_count(odd));
            printf("%d", (int)nh_count(nh_limit(odd, 3)));
            return nh_close(session);
        }""")
    job = start_nhctl("submit", "--workers", "2", "job.c", NH_WAREHOUSE=url, XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert job.communicate() == (f"{connect().table('placed.big').where('id % 2 = 1').count()} 3", "")


def test_a_side_that_turns_out_large_stays_local(connect, wire):
    spark = connect(warehouse=wire.url, pushdown="always")
    side = spark.range(2).select(F.explode(F.sequence(F.lit(1), F.lit(150_000))).alias("k"))
    assert spark.table("placed.small").join(side, "k").count() == 2 * 299
    assert len(wire.sent) < FEW_BYTES


def test_a_file_whose_type_widens_late(connect, pushdown, tmp_path):
    (tmp_path / "late.csv").write_text("k,pad\n" + f"5,{'x' * 100}\n" * 30_000 + "7.0,x\n7.5,x\n")
    spark = connect(pushdown=pushdown)
    late = spark.read.csv(str(tmp_path / "late.csv"), header=True, inferSchema=True).select("k").distinct()
    assert sorted(rows(late.join(spark.table("placed.small"), "k"))) == [(5.0, 2), (7.0, 1)]


def test_a_table_in_another_warehouse_is_a_side(big, spark, jdbc, wire, explain):
    small = spark.read.jdbc(jdbc[0], "placed.small", properties=jdbc[1]).where("k < 3")
    assert sorted(rows(big.join(small, "k").groupBy("h").count())) == [(0, 10), (1, 10), (2, 10)]
    assert "small" not in wire.sent
    assert wire.received < FEW_BYTES
    assert "different warehouses" in explain(big.select("k").union(small.select("k")))


def test_all_users_of_a_shared_limit_see_the_same_rows(connect, pg):
    pg.execute("CREATE VIEW shuffled AS SELECT k FROM placed.small ORDER BY random()")
    some = connect(pushdown="always").table("shuffled").limit(5)
    assert some.where("k >= 0").exceptAll(some.select(same("k"))).collect() == []
    assert some.where("k >= 0").exceptAll(some).collect() == []


def test_a_cache_and_a_recursion_read_tables(spark, wire):
    cached = spark.table("placed.small").groupBy("h").count().cache()
    assert cached.count() == 3
    sent = wire.sent
    assert cached.count() == 3
    assert "GROUP BY" not in wire.sent[len(sent) :]
    recursion = """WITH RECURSIVE r(n) AS (SELECT k FROM placed.small WHERE k = 1
                   UNION ALL SELECT id FROM r JOIN placed.big ON k = n * 10 AND id < 10000) SELECT n FROM r"""
    assert sorted(rows(spark.sql(recursion))) == [(1,), (10,), (100,), (1000,)]
    assert wire.received < FEW_BYTES


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda big, small: small.crossJoin(small.toDF("a", "b")), "multiplies rows"),
        (lambda big, small: big.join(small, big.g == small.h), "multiplies rows"),
        (lambda big, small: big.select(F.explode(F.array("id", "k", "g", "id", "k"))), "multiplies rows"),
        (lambda big, small: big.withColumn("n", F.rank().over(Window.partitionBy("g").orderBy("s"))), "faster"),
        (lambda big, small: big.orderBy("s"), "faster"),
    ],
)
def test_auto_keeps_what_the_workers_do_better(connect, explain, build, reason):
    for mode, expected in [("auto", reason), ("always", "every step runs in the warehouse")]:
        spark = connect(pushdown=mode)
        assert expected in explain(build(spark.table("placed.big"), spark.table("placed.small")))


def test_a_scan_is_divided_unless_an_index_serves_it(connect, wire):
    big = connect(warehouse=wire.url, split_bytes="1M", threads=2).table("placed.big")
    assert len(big.where("k = 5").collect()) == 10
    assert "ctid >=" not in wire.sent
    assert rows(big.where("g > 0").agg(F.count(F.initcap("s")))) == [(85714,)]
    assert wire.sent.count("ctid >=") > 2
    assert wire.sent.count("pg_export_snapshot") == 2


def test_a_query_that_raises_runs_again_with_less_pushed(big, wire, fails):
    assert rows(big.where("id = 2").select(F.col("id") * F.lit(1e308))) == [(float("inf"),)]
    with fails("DIVIDE_BY_ZERO"):
        big.where("id = 0").select(1 / F.col("id")).collect()
    assert wire.received < FEW_BYTES


def test_a_number_that_does_not_fit_is_settled_before_less_is_pushed(spark, pg, wire):
    pg.execute("CREATE TABLE wide AS SELECT id, CASE id WHEN 99999 THEN 1e25 ELSE 1 END AS n FROM placed.big")
    assert rows(spark.table("wide").agg(F.max("n"))) == [(10**25,)]
    assert wire.received < FEW_BYTES


def test_a_view_that_raises_gives_the_reason(spark, pg):
    pg.execute("CREATE VIEW broken AS SELECT 1 / h AS n FROM placed.small")
    with pytest.raises(PySparkException, match="division by zero"):
        spark.table("broken").where("n > 0").collect()


def test_a_declared_table_needs_a_warehouse(spark, fails):
    spark.catalog.add_table("placed.small", "k int")
    assert spark.table("placed.small").where("k < 5").count() == 5
    with Session() as offline, fails("NO_WAREHOUSE", match="declared"):
        offline.catalog.add_table("t", "k int")
        offline.table("t").collect()


def test_explain_shows_no_password_and_few_keys(spark, big, url, explain):
    local = spark.createDataFrame([(n,) for n in range(5000)], "k int")
    for frame in [big.join(local, "k"), big.withColumn("g", same("g")).join(local, "k")]:
        text = explain(frame)
        assert "SELECT" in text
        assert len(text) < 3000
        assert urlsplit(url).password not in text
    assert "stays on the workers" in spark.sql("EXPLAIN SELECT initcap(s) FROM placed.big").first()[0]


@pytest.mark.parametrize(
    "value", ["(SELECT b.n FROM t b WHERE b.n = a.n)", "EXISTS (SELECT 1 FROM t b WHERE b.n % 999 = a.n AND b.n > a.n)"]
)
@pytest.mark.parametrize("verb", ["", "INSERT INTO target"])
def test_a_subquery_for_each_row_stays_if_no_index_serves_it(pg, spark, value, verb):
    pg.execute("CREATE TABLE t AS SELECT generate_series(1, 4000) AS n; CREATE TABLE target (n int); ANALYZE t")
    plan = spark.sql(f"EXPLAIN {verb} SELECT int({value}) FROM t a").first()[0]
    assert "stays on the workers" in plan
