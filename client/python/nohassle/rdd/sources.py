"""The RDDs that a SparkContext or a DataFrame starts."""

from __future__ import annotations

import itertools
import os

import _nohassle

from nohassle.mapreduce.pipeline import DataSource, TextSource
from nohassle.rdd.lineage import Lineage, Stored, even_sizes
from nohassle.rdd.steps import RDD, checked_partitions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from nohassle.mapreduce.pipeline import Pipeline
    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.session import Session

_LARGEST_BATCH = 1024


def of_frame(frame: DataFrame) -> RDD:
    source = DataSource(frame)
    return RDD(Lineage(frame._session, lambda: source, 1))


def of_items(session: Session, items: Iterable[Any], count: int) -> RDD:
    """Cut where PySpark would."""
    stored, count = Stored(items, session), checked_partitions(count)
    unit = 1 if isinstance(items, range) else max(1, min(stored.count // count, _LARGEST_BATCH))
    return RDD(Lineage(session, stored.whole, count, split=lambda: stored.cut(even_sizes(stored.count, count, unit))))


def empty(session: Session) -> RDD:
    return RDD(Lineage.of_partitions(session, 0, list))


def _paths(names: str | os.PathLike[str]) -> list[str]:
    """Commas separate paths, except in braces."""
    import re

    return re.findall(r"(?:\{[^{}]*\}|[^,])+", os.fspath(names)) or [""]


def of_lines(session: Session, names: str | os.PathLike[str], count: int, as_text: bool) -> RDD:
    first, *others = (TextSource(path, session=session) for path in _paths(names))
    lines: Pipeline = first.union(*others) if as_text else first.union(*others).map(str.encode)
    return RDD(Lineage(session, lambda: lines, checked_partitions(count)))


def _files(path: str) -> list[str]:
    return [path] if _nohassle.is_pipe(path) else [file for file, _, _ in _nohassle.list_files(path)]


def of_files(session: Session, names: str | os.PathLike[str], as_text: bool) -> RDD:
    def contents() -> Iterator[tuple[str, str | bytes]]:
        for path in itertools.chain.from_iterable(map(_files, _paths(names))):
            content = _nohassle.read_content(path)
            yield f"file:{os.path.abspath(path)}", content.decode(errors="replace") if as_text else content

    return RDD(Lineage.of_partitions(session, 1, lambda: [contents()]))
