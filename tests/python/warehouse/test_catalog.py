"""Names of tables, the catalog, declared tables, and tables that change under a frame."""

import datetime as dt
from decimal import Decimal

import pytest

from nohassle.errors import PySparkException
from nohassle.sql import Session
from nohassle.sql import functions as F
from nohassle.sql import types as T

NOWHERE = "postgresql:///none?host=/nonexistent"


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@pytest.fixture
def shop(pg):
    pg.execute("""
        CREATE TABLE orders (id int NOT NULL, note text);
        INSERT INTO orders VALUES (1, 'a');
        COMMENT ON TABLE orders IS 'What was sold';
        COMMENT ON COLUMN orders.note IS 'Free text';
        CREATE VIEW recent AS SELECT id FROM orders;
        CREATE SCHEMA "Sales";
        COMMENT ON SCHEMA "Sales" IS 'By region';
        CREATE TABLE "Sales".orders AS SELECT 2 AS id;
        CREATE TABLE "Sales"."Odd.`Name" AS SELECT 3 AS id""")
    yield
    pg.execute('DROP SCHEMA "Sales" CASCADE')


def test_names(shop, spark, fails):
    names = {"orders": 1, "PUBLIC.Orders": 1, "sales.orders": 2, "spark_catalog.`Sales`.orders": 2}
    for name, wanted in {**names, "sales.`odd.``name`": 3}.items():
        assert spark.table(name).first().id == spark.read.table(name).first().id == wanted
        assert rows(spark.sql(f"SELECT id FROM {name}")) == [(wanted,)]
    for name in ["missing", "sales.missing", "missing.orders", "other.sales.orders", "a.b.c.d"]:
        with fails("TABLE_OR_VIEW_NOT_FOUND"):
            spark.table(name)


def test_case_decides_only_between_namesakes(pg, spark):
    pg.execute('CREATE TABLE "Ab" AS SELECT 1 AS n; CREATE TABLE "aB" AS SELECT 2 AS n')
    assert rows(spark.sql("SELECT * FROM Ab UNION ALL SELECT * FROM aB ORDER BY 1")) == [(1,), (2,)]
    with pytest.raises(PySparkException, match="AMBIGUOUS"):
        spark.table("ab")


def test_views_and_ctes_shadow_tables(shop, spark):
    assert rows(spark.sql("WITH orders AS (SELECT id + 6 AS id FROM orders) SELECT * FROM orders")) == [(7,)]
    spark.range(8, 9).createTempView("orders")
    assert rows(spark.sql("SELECT a.id, b.id FROM orders a, public.orders b")) == [(8, 1)]


def test_qualified_columns(shop, spark, fails):
    both = "FROM orders, sales.orders"
    frame = spark.sql(f"SELECT public.orders.id, spark_catalog.sales.orders.id + 1, sales.orders.* {both}")
    assert frame.columns == ["id", "(id + 1)", "id"] and rows(frame) == [(1, 3, 2)]
    assert spark.sql(f"SELECT * EXCEPT (public.orders.id) {both}").columns == ["note", "id"]
    assert rows(spark.table("sales.orders").select("orders.id", "sales.orders.id")) == [(2, 2)]
    with fails("AMBIGUOUS_REFERENCE"):
        spark.sql(f"SELECT orders.id {both}")
    with fails("UNRESOLVED_COLUMN.WITH_SUGGESTION"):
        spark.sql("SELECT public.o.id FROM public.orders o")


def test_listings(shop, spark, fails):
    catalog = spark.catalog
    spark.range(1).createTempView("own")
    assert [(table.name, table.database, table.description, table.tableType) for table in catalog.listTables()] == [
        ("orders", "public", "What was sold", "MANAGED"),
        ("recent", "public", None, "VIEW"),
        ("own", None, None, "TEMPORARY"),
    ]
    assert [table.name for table in catalog.listTables("sales", "ORD* | x")] == ["orders"]
    assert [catalog.getTable(name) for name in ["Orders", "public.recent", "own"]] == catalog.listTables()
    assert [column[:4] for column in catalog.listColumns("orders")] == [
        ("id", None, "int", False),
        ("note", "Free text", "string", True),
    ]
    assert (
        catalog.listDatabases("sales")
        == [catalog.getDatabase("SALES")]
        == [("Sales", "spark_catalog", "By region", "")]
    )
    assert catalog.tableExists("orders", "sales") and catalog.tableExists("own") and not catalog.tableExists("no.no")
    assert (
        catalog.listTables()[0]["name"] == "orders" and catalog.listColumns("orders")[0].asDict()["dataType"] == "int"
    )
    assert catalog.getTable("pg_class").database == "pg_catalog"
    assert catalog.databaseExists("public") and not catalog.databaseExists("no")
    for call in [catalog.listTables, catalog.getDatabase, catalog.setCurrentDatabase]:
        with fails("SCHEMA_NOT_FOUND"):
            call("no")


def test_statements(shop, spark, fails):
    for statement in ["CACHE TABLE orders", "DESCRIBE TABLE EXTENDED orders"]:
        with fails("UNSUPPORTED_FEATURE"):
            spark.sql(statement)
    assert rows(spark.sql("SHOW SCHEMAS LIKE 'sal*'")) == [("Sales",)]
    assert rows(spark.sql("SHOW TABLES IN sales 'ord*'")) == [("Sales", "orders", False)]
    assert rows(spark.sql("SHOW VIEWS")) == [("public", "recent", False)]
    assert rows(spark.sql("SHOW TABLES LIKE 'none'")) == []
    assert rows(spark.sql("DESCRIBE TABLE orders")) == [("id", "int", None), ("note", "string", "Free text")]


def test_current_database(shop, spark):
    before = spark.table("orders")
    assert spark.catalog.currentDatabase() == "public"
    spark.sql("USE DATABASE sales")
    names = spark.range(1).select(F.current_database(), F.current_catalog())
    assert names.first().asDict() == {"current_schema()": "Sales", "current_catalog()": "spark_catalog"}
    assert (before.first().id, spark.table("orders").first().id) == (1, 2)
    assert not spark.catalog.tableExists("recent")


def test_altered_table(pg, connect, pushdown, fails):
    spark = connect(pushdown=pushdown)
    pg.execute("CREATE TABLE t AS SELECT 1 AS n")
    old = spark.table("t")
    spark.sql("CREATE TEMP VIEW v AS SELECT * FROM t")
    pg.execute("DROP TABLE t; CREATE TABLE t AS SELECT 'x'::text AS added, 2 AS n")
    assert rows(old) == [(2,)] and rows(spark.table("t")) == [("x", 2)]
    pg.execute("ALTER TABLE t ALTER n TYPE float8 USING 2.5")
    with fails("TABLE_CHANGED", match='"n"'):
        old.agg(F.sum("n")).collect()
    with fails("TABLE_CHANGED", match='"n"'):
        old.write.saveAsTable("copy")
    spark.catalog.refreshTable("t")
    assert rows(spark.table("v")) == [("x", 2.5)]
    pg.execute("DROP TABLE t")
    with fails("TABLE_OR_VIEW_NOT_FOUND"):
        old.collect()


@pytest.mark.parametrize("value", ["1.5", "0." + "0" * 24 + "1", "1" + "0" * 30])
def test_numerics_with_no_scale_are_never_rounded(pg, connect, pushdown, value):
    spark = connect(pushdown=pushdown)
    pg.execute(f"CREATE TABLE t AS SELECT {value}::numeric AS n")
    assert rows(spark.table("t")) == rows(spark.table("t").where("n > 0").agg(F.max("n"))) == [(Decimal(value),)]
    frame = spark.table("t")
    schema = frame.schema
    assert rows(frame) == [(Decimal(value),)] and frame.select("n").schema == schema


def test_a_late_wide_numeric_comes_before_any_row(pg, connect):
    pg.execute("""CREATE TABLE t AS SELECT CASE i WHEN 60000 THEN 1e-25 ELSE 1 END AS n, repeat('x', 200) AS s
                  FROM generate_series(1, 60000) i""")
    found = [row.n for row in connect(threads=1).table("t").toLocalIterator()]
    assert len(found) == 60000 and min(found) == Decimal("1e-25")


def test_an_escaped_schema_is_final(pg, spark):
    pg.execute("CREATE TABLE t AS SELECT 1.5::numeric AS n")
    frame = spark.table("t")
    assert frame.dtypes == [("n", "decimal(38,18)")]
    pg.execute("UPDATE t SET n = 1e-25")
    with pytest.raises(PySparkException, match='"n"'):
        frame.collect()
    assert rows(spark.table("t")) == [(Decimal("1e-25"),)]


def test_infinite_times(pg, spark, tmp_path):
    pg.execute("""CREATE TABLE t AS SELECT v::date AS d, v::timestamptz AS z, v::timestamp AS n
                  FROM unnest('{-infinity,infinity}'::text[]) v""")
    frame = spark.table("t").orderBy("d")
    wanted = [(dt.date.min, dt.datetime.min, dt.datetime.min), (dt.date.max, dt.datetime.max, dt.datetime.max)]
    for zone in ["UTC", "Asia/Tokyo", "America/New_York"]:
        spark.conf.set("spark.sql.session.timeZone", zone)
        assert rows(frame) == wanted
        frame.write.csv(tmp_path / "out", mode="overwrite")
        assert rows(spark.read.csv(tmp_path / "out", frame.schema)) == wanted


@pytest.mark.parametrize(
    "schema",
    [
        "id int, note string",
        {"id": "int", "note": T.StringType()},
        T.StructType().add("id", "int").add("note", "string"),
    ],
)
def test_declared_tables_need_no_connection(schema, fails):
    with Session(warehouse=NOWHERE) as unreachable, Session() as alone:
        for spark in [unreachable, alone]:
            spark.catalog.add_table("sales.orders", schema)
        frames = [spark.table("Sales.Orders").where("id > 1").select("note") for spark in [unreachable, alone]]
        assert frames[0].sql() == frames[1].sql("postgres") and "orders" in frames[0].sql()
        assert [database.name for database in alone.catalog.listDatabases()] == ["default", "sales"]
        assert alone.catalog.getTable("sales.orders") == alone.catalog.listTables("sales")[0]
        with fails("NO_WAREHOUSE"):
            frames[1].collect()
        with fails("WAREHOUSE_UNREACHABLE"):
            unreachable.catalog.tableExists("other")


def test_a_declaration_is_checked_when_it_runs(shop, spark, fails):
    spark.catalog.add_table("orders", "note string")
    assert rows(spark.table("orders")) == [("a",)]
    spark.catalog.add_table("orders", "note int")
    with fails("TABLE_CHANGED", match="declaration"):
        spark.table("orders").collect()
