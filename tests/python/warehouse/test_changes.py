"""Updates, deletes and merges give Spark's answer wherever their steps run."""

import random

import pytest

from nohassle.sql import WhenMatched, WhenNotMatched, WhenNotMatchedBySource
from nohassle.sql import functions as F


@pytest.fixture
def spark(connect, pg, pushdown):
    pg.execute("""CREATE TABLE t (id int PRIMARY KEY, name text DEFAULT 'none', n int);
                  INSERT INTO t VALUES (1, 'ab-cd', 10), (2, 'Zebra', 20), (3, NULL, 30);
                  CREATE TABLE s (id int, name text, n bigint); INSERT INTO s VALUES (2, 'two', 2), (4, 'four', 4)""")
    return connect(pushdown=pushdown)


def stored(pg):
    return pg.execute("SELECT * FROM t ORDER BY 1").fetchall()


def test_update_and_delete(spark, pg):
    table = spark.table("t")
    change = table.update(set_={"n": table["n"] / 4, "NAME": F.initcap("name")}, where=table["id"] < 3)
    assert stored(pg)[0] == (1, "ab-cd", 10)
    assert change.execute() == [(2,)]
    assert stored(pg) == [(1, "Ab-cd", 2), (2, "Zebra", 5), (3, None, 30)]
    assert table.delete(where="name < 'a' AND soundex(name) = 'Z160'").execute() == [(1,)]
    spark.sql(
        "UPDATE t AS x SET x.n = (SELECT max(n) FROM s) + n, name = DEFAULT "
        "WHERE x.id NOT IN (SELECT n - 1 FROM s WHERE id = 2)"
    )
    assert stored(pg) == [(1, "Ab-cd", 2), (3, "none", 34)]
    spark.sql("DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.id = t.id + 1 AND s.n > 2)")
    assert stored(pg) == [(1, "Ab-cd", 2)]
    table.delete().execute()
    assert stored(pg) == []


def test_merge_from_a_file(spark, pg, tmp_path):
    (tmp_path / "s.csv").write_text("id,name,n\n1,one,0\n2,two,2\n4,four,4\n5,five,0\n")
    source = spark.read.csv(tmp_path / "s.csv", header=True, inferSchema=True)
    table = spark.table("t")
    clauses = [
        WhenMatched(source["n"] == 0).delete(),
        WhenMatched().update({"n": table["n"] / source["n"]}),
        WhenNotMatched("n > 0").insert_all(),
        WhenNotMatched().insert({"id": "id"}),
        WhenNotMatchedBySource(table["n"] > 0).update({"name": F.lit("gone"), "n": -F.col("n")}),
    ]
    assert table.merge(source, condition=table["id"] == source["id"], clauses=clauses).execute() == [(5,)]
    assert stored(pg) == [(2, "Zebra", 10), (3, "gone", -30), (4, "four", 4), (5, "none", None)]


def test_each_way_to_ask_for_a_merge(spark, pg):
    table = spark.table("t")
    table.merge(spark.table("s"), "id", [WhenMatched().update_all()]).execute()
    spark.table("s").mergeInto("t", F.expr("t.id = s.id")).whenNotMatched().insertAll().merge()
    assert stored(pg) == [(1, "ab-cd", 10), (2, "two", 2), (3, None, 30), (4, "four", 4)]
    earlier = table.select((table.id + 1).alias("next"), "n")
    table.merge(earlier, table.id == earlier.next, [WhenMatched().update({"n": earlier.n + table.n})]).execute()
    spark.sql("""MERGE INTO t a USING (SELECT id * 2 AS id FROM s) b ON a.id = b.id
                 WHEN MATCHED THEN UPDATE SET name = b.id WHEN NOT MATCHED BY TARGET THEN INSERT (id, n) VALUES (id, 0)
                 WHEN NOT MATCHED BY SOURCE AND id = 1 THEN DELETE""")
    assert stored(pg) == [(2, "two", 12), (3, None, 32), (4, "4", 34), (8, "none", 0)]


def test_a_change_that_fails_changes_nothing(spark, pg, fails):
    before = stored(pg)
    pg.execute("INSERT INTO s VALUES (2, 'again', 0); CREATE VIEW v AS TABLE t")
    merge = "MERGE INTO t USING s ON t.id = s.id"
    for condition, statement in [
        ("MERGE_CARDINALITY_VIOLATION", f"{merge} WHEN MATCHED THEN UPDATE SET *"),
        ("MERGE_CARDINALITY_VIOLATION", f"{merge} WHEN MATCHED AND s.n = 0 THEN DELETE"),
        ("NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION", f"{merge} WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE"),
        ("UNRESOLVED_COLUMN.*", f"{merge} WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id)"),
        ("UNRESOLVED_COLUMN.*", "UPDATE t SET none = 1"),
        ("DIVIDE_BY_ZERO", "UPDATE t SET n = 1 / (id - 3)"),
        ("CONSTRAINT_VIOLATION", "UPDATE t SET id = 1"),
        ("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", "UPDATE t SET n = name"),
        ("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", "DELETE FROM v"),
    ]:
        with fails(condition):
            spark.sql(statement)
    assert stored(pg) == before
    spark.sql(f"{merge} WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *")
    assert [row[0] for row in stored(pg)] == [1, 3, 4]


@pytest.mark.parametrize("settings", [{"pushdown": "always"}, {"pushdown": "never", "workers": 2}], ids=str)
def test_random_merges_into_partitions(connect, pg, settings):
    """Rows in different partitions have the same place, and an update can move a row to another."""
    pg.execute("""CREATE TABLE t (k int, n int) PARTITION BY HASH (n); CREATE TABLE s (k int, n int);
                  CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                  CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)""")
    spark, rng, rows = connect(**settings), random.Random(1), []
    for _ in range(6):
        source = {k: rng.randrange(9) for k in rng.sample(range(60), 40)}
        spark.createDataFrame(list(source.items()), "k int, n int").write.insertInto("s", overwrite=True)
        spark.sql("""MERGE INTO t USING s ON t.k = s.k
                     WHEN MATCHED AND s.n > 0 THEN UPDATE SET k = t.k DIV 2, n = t.n % s.n + 3
                     WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND n > 3 THEN DELETE""")
        added = [(k, n) for k, n in source.items() if k not in dict(rows)]
        kept = [(k, n) for k, n in rows if k in source or n <= 3]
        rows = added + [(k // 2, n % source[k] + 3) if source.get(k) else (k, n) for k, n in kept]
        assert sorted(stored(pg)) == sorted(rows)
