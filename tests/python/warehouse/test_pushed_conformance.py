"""Replays the answers that were recorded from Spark with their tables in the warehouse, and all that can go pushed.
It takes the cases that are marked `push`; PUSHED_CASES=all takes the rest too."""

import os

import pytest
import test_conformance as recorded

from nohassle.sql import Session, Window, functions, types

# These ask about the tables as temporary views.
ABOUT_VIEWS = ("session/view-exists", "session/show-tables", "session/show-views")
ALL = os.environ.get("PUSHED_CASES") == "all"
CASES = [case for case in recorded.CASES if (ALL or case.get("push")) and case["id"] not in ABOUT_VIEWS]


@pytest.fixture(scope="module")
def names(url, admin):
    admin.execute("CREATE SCHEMA recorded")
    with Session(warehouse=url, pushdown="always") as spark:
        spark.catalog.setCurrentDatabase("recorded")
        scope = {"spark": spark, "F": functions, "T": types, "Window": Window}
        for table in recorded.TABLES:
            spark.createDataFrame(table["rows"], table["schema"]).write.saveAsTable(table["name"])
            scope[table["name"]] = spark.table(table["name"])
        yield scope


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(names, case):
    recorded.test_case(names, case)
    if case.get("push") and "error" not in case:
        assert "SELECT" in recorded.frame_of(case["code"], dict(names)).sql()
