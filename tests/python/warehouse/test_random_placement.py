"""A random plan over tables, files and frames gives what it does with frames for tables, whatever is pushed down.
PLAN_SEEDS=FIRST-LAST tries other seeds."""

import itertools
import os
import random
from contextlib import ExitStack

import pytest
from psycopg.sql import SQL, Identifier
from random_plans import Generator

from nohassle.sql import Session, Window, functions

FIRST, LAST = map(int, os.environ.get("PLAN_SEEDS", "0-11").split("-"))
WAYS = {
    "auto": {"pushdown": "auto"},
    "always": {"pushdown": "always"},
    "never": {"pushdown": "never"},
    "always, optimiser off": {"pushdown": "always", "optimizer": "off"},
    "auto on 2 workers": {"pushdown": "auto", "workers": 2, "split_bytes": 200, "batch_rows": 5},
}
STORED_TYPES = {"double": "float8", "string": "text", "array<int>": "int[]"}
NAMES = ["c{}", "it's {}", 'a "{}"', "back\\{}\\", "$1 %s {}", "é" * 35 + "{}"]
ODD_TEXT = {"a": 'a\\"', "A": "{NULL, 'A'}\\", "a b": "NULL", "東京": "東" * 24}


class MixedGenerator(Generator):
    """Keeps most sources in files or, given `pg`, in tables. What one stores or finds out goes in `known`,
    so that the next for its seed runs only the final plan."""

    def __init__(self, spark, seed, rows, folder, known, pg):
        super().__init__(spark, functions, Window, seed, rows)
        self.names = (NAMES[(seed + number) % len(NAMES)].format(number) for number in itertools.count())
        self.homes, self.numbers = random.Random(seed), itertools.count()
        self.known, self.pg, self.folder = known, pg, folder

    def value(self, kind, spread=7):
        value = super().value(kind, spread)
        return ODD_TEXT.get(value, value) if kind == "string" else value

    def is_empty(self, frame):
        number = next(self.numbers)
        if number not in self.known:
            self.known[number] = frame.isEmpty()
        return self.known[number]

    def store(self, number, rows, kinds):
        name = f'T "{number}" it\'s\\'
        columns = SQL(", ").join(
            SQL("{} {}").format(Identifier(f"\"{i}'\\"), SQL(STORED_TYPES.get(kind, kind)))
            for i, kind in enumerate(kinds)
        )
        self.pg.execute(SQL("CREATE TABLE {} ({})").format(Identifier(name), columns))
        with self.pg.cursor().copy(SQL("COPY {} FROM STDIN").format(Identifier(name))) as copy:
            for row in rows:
                copy.write_row(row)
        return f"`{name}`"

    def frame(self, rows, types):
        number, home = next(self.numbers), self.homes.choice(["table"] * 4 + ["file", "frame"])
        if home == "file" and not any("<" in kind for kind in types.values()):
            frame, path = super().frame(rows, types), self.folder / str(number)
            if not path.exists():
                frame.write.csv(str(path))
            return self.spark.read.schema(frame.schema).csv(str(path))
        if home == "frame" or not self.pg or any("struct" in kind for kind in types.values()):
            return super().frame(rows, types)
        if number not in self.known:
            self.known[number] = self.store(number, rows, types.values())
        return self.spark.table(self.known[number]).toDF(*types)


@pytest.fixture(scope="module")
def sessions(url):
    with ExitStack() as stack:
        yield {name: stack.enter_context(Session(warehouse=url, **settings)) for name, settings in WAYS.items()}


@pytest.mark.parametrize(
    ("seed", "rows"), [(seed, 12000 if seed % 12 == 11 else 18) for seed in range(FIRST, LAST + 1)]
)
def test_one_answer(sessions, pg, tmp_path, seed, rows):
    known = {}
    expected = MixedGenerator(sessions["auto"], seed, rows, tmp_path, known, None).answer()
    for way, spark in sessions.items():
        if rows < 1000 or "batch_rows" not in WAYS[way]:
            assert MixedGenerator(spark, seed, rows, tmp_path, known, pg).answer() == expected, way
