"""The example jobs on tables, run as their docstrings say, and explanations of jobs that read what they write."""

import csv
import string
from collections import defaultdict

import pytest
from watching import output_of


@pytest.fixture
def jobs(pg, paths):
    """The folder of the examples, once their sample table is there."""
    for statement in (paths["root"] / "jobs/data/shop.sql").read_text().replace(":rows", "20000").split(";\n"):
        pg.execute(statement)
    return paths["root"] / "jobs"


def test_product_links(start_nhctl, pg, url, jobs):
    plan = output_of(start_nhctl("explain", jobs / "product_links.py", NH_WAREHOUSE=url))
    assert "GROUP BY item" in plan and "CPython" in plan
    expected = """SELECT '/search?product=' || replace(replace(item, ', model ', '&model='), ' ', '+'), count(*)
                  FROM orders WHERE status = 'open' GROUP BY 1 ORDER BY 1"""
    for options in [[], ["--workers=2"]]:
        output_of(start_nhctl("submit", *options, jobs / "product_links.py", NH_WAREHOUSE=url))
        assert pg.execute("TABLE product_links ORDER BY 1").fetchall() == pg.execute(expected).fetchall() != []


def test_the_campaign_report(start_nhctl, pg, url, jobs):
    job = [jobs / "campaign.py", jobs / "data/campaign.csv"]

    plan = output_of(start_nhctl("explain", *job, NH_WAREHOUSE=url))
    assert "GROUP BY" in plan and "initcap" in plan and "CREATE TABLE" in plan
    assert pg.execute("SELECT to_regclass('campaign_report')").fetchone() == (None,)

    expected = defaultdict(lambda: (0, 0))
    orders = "SELECT ordered, amount FROM orders WHERE status <> 'cancelled' AND customer_id = %s"
    for member in csv.DictReader(job[1].read_text().splitlines()):
        for day, amount in pg.execute(orders, [member["customer_id"]]):
            key = (string.capwords(member["segment"]), day.year)
            expected[key] = (expected[key][0] + 1, expected[key][1] + amount)
    for options in [[], ["--workers=2"]]:
        shown = output_of(start_nhctl("submit", *options, *job, NH_WAREHOUSE=url))
        report = pg.execute("SELECT segment, year, orders, revenue FROM campaign_report").fetchall()
        assert report and sorted(report) == sorted(key + totals for key, totals in expected.items())
        assert all(f"{revenue}|" in shown for *_, revenue in report)


def test_a_script_is_explained_past_the_table_that_it_makes(start_nhctl, pg, url, tmp_path):
    (tmp_path / "job.sql").write_text(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (1); DELETE FROM t WHERE n = 2;"
        "CREATE TABLE copy AS SELECT t.n + 1 AS m FROM public.t; SELECT m FROM copy; DROP TABLE t"
    )
    plan = output_of(start_nhctl("explain", "--warehouse", url, "job.sql"))
    assert plan.count("CREATE TABLE") == 2 and plan.count("an earlier write would make") == 3
    assert pg.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount == 0
