"""Has the engine run Python code that did not compile, a batch of rows at a time.

Embedded, a body runs on the thread that called the action, one task after another, and is never pickled. With worker
processes it is pickled when an action starts, and runs in their Python children. Its exception fails the action and is
raised from it, with its notes and the text of its traceback.
"""

from __future__ import annotations

import _nohassle

from nohassle.notes import blame as blame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from _nohassle import Description, Engine, Relation, Rows

    from nohassle.sql.terms import Term

    Scalar = Callable[[Rows], Rows]
    Transform = Callable[[int, Iterator[Rows]], Iterable[Rows]]

# Absolute paths of what addPyFile named.
added_files: list[str] = []


class Function:
    """What an engine keeps of a body."""

    def __init__(self, name: str, body: Callable[..., Any], spark_errors: bool) -> None:
        _nohassle.expect_functions()
        self.name = name
        self.body = body
        self.spark_errors = spark_errors


def call(name: str, body: Scalar, args: Iterable[Term], result: Description) -> Term:
    """A value for each row. `body` takes a column for each argument, named "0", "1", ..., and gives one column of as
    many rows, of exactly the type `result`. Its exception can also be caught as PythonException.

    Calls of the same `body` object on the same arguments are one value to GROUP BY, so make a new one for each use of
    a function that is not deterministic."""
    from nohassle.sql.terms import Term

    return Term("user", args, [name], (Function(name, body, True), result))


def transform(
    engine: Engine, relation: Relation, name: str, body: Transform, schema: Description, *, spark_errors: bool = False
) -> Relation:
    """Other rows for those of each partition, even an empty one. `body` takes the partition's number and its batches,
    and gives batches whose columns have exactly the types of the struct `schema`. It may stop early, and a generator
    is closed if no more is wanted. With `spark_errors`, its exception can also be caught as PythonException."""
    return engine.make_relation("transform", (relation,), (), (), (name,), (Function(name, body, spark_errors), schema))


def add_file(path: str) -> None:
    """Lets this process and the functions of its jobs import a .py file, or what a .zip or a folder holds."""
    import importlib
    import os
    import sys

    path = os.path.abspath(path)
    os.stat(path)
    if path not in added_files:
        added_files.append(path)
        sys.path.append(os.path.dirname(path) if path.endswith(".py") else path)
        importlib.invalidate_caches()
