"""The half of RDD that describes it and runs it. steps.py adds the methods that make new RDDs."""

from __future__ import annotations

import collections
import copy
import functools
import operator
import os
from types import GenericAlias

from nohassle.context import StorageLevel
from nohassle.errors import not_implemented
from nohassle.mapreduce import writing
from nohassle.rdd.statistics import StatCounter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, NoReturn, Self

    from nohassle.context import SparkContext
    from nohassle.mapreduce.pipeline import Function, Pipeline, Reducer
    from nohassle.rdd.lineage import Lineage
    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.types import DataType


def is_scalar(zero: object) -> bool:
    """Then a fold is a reduction, which may compile, with the zero put in front."""
    return type(zero) in (bool, int, float, str)


def _of_stats(name: str) -> Callable[[Actions], float]:
    return lambda self: getattr(self.stats(), name)()


class Actions:
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        self._storage_level = StorageLevel.NONE
        self._name: str | None = None

    def _pipeline(self) -> Pipeline:
        return self._lineage.pipeline()

    @property
    def context(self) -> SparkContext:
        return self._lineage.session.sparkContext

    ctx = context

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return self._lineage.count

    def explain(self) -> None:
        """Prints which of its functions `collect` would compile, and why not the others."""
        self._pipeline().explain()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Keeps the items from when they are first computed. Every level keeps them alike."""
        self._lineage.cache(True)
        self._storage_level = storageLevel
        return self

    def cache(self) -> Self:
        return self.persist()

    def unpersist(self, blocking: bool = False) -> Self:
        self._lineage.cache(False)
        self._storage_level = StorageLevel.NONE
        return self

    @property
    def is_cached(self) -> bool:
        return self._lineage.is_cached

    def getStorageLevel(self) -> StorageLevel:
        return self._storage_level

    def toDF(self, schema: DataType | str | Sequence[str] | None = None, sampleRatio: float | None = None) -> DataFrame:
        return self._pipeline().to_df(schema)

    def collect(self) -> list[Any]:
        return self._pipeline().tolist()

    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self.collect())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        return iter(self._pipeline())

    def count(self) -> int:
        return self._pipeline().count()

    def take(self, num: int) -> list[Any]:
        return self._pipeline().take(max(num, 0))

    def first(self) -> Any:
        for item in self.take(1):
            return item
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def takeOrdered(self, num: int, key: Function | None = None) -> list[Any]:
        return self._pipeline().sort(key).take(num)

    def top(self, num: int, key: Function | None = None) -> list[Any]:
        return self._pipeline().sort(key, ascending=False).take(max(num, 0))

    def lookup(self, key: Any) -> list[Any]:
        return self._pipeline().filter(lambda pair: pair[0] == key).map(lambda pair: pair[1]).tolist()

    def reduce(self, f: Reducer) -> Any:
        for result in self._pipeline().reduce(f).tolist():
            return result
        raise ValueError("Can not reduce() empty RDD")

    def aggregate(self, zeroValue: Any, seqOp: Reducer, combOp: Reducer) -> Any:
        """Folds each partition from the zero, and then their results."""
        results = (functools.reduce(seqOp, part, copy.deepcopy(zeroValue)) for part in self._lineage.partitions())
        return functools.reduce(combOp, results, copy.deepcopy(zeroValue))

    def fold(self, zeroValue: Any, op: Reducer) -> Any:
        if not is_scalar(zeroValue):
            return self.aggregate(zeroValue, op, op)
        results = (functools.reduce(op, part.reduce(op).tolist(), zeroValue) for part in self._lineage.partitions())
        return functools.reduce(op, results, zeroValue)

    def sum(self) -> Any:
        return sum(self._pipeline().reduce(operator.add).tolist())

    def min(self, key: Function | None = None) -> Any:
        return self.reduce((lambda a, b: min(a, b)) if key is None else lambda a, b: min(a, b, key=key))

    def max(self, key: Function | None = None) -> Any:
        return self.reduce((lambda a, b: max(a, b)) if key is None else lambda a, b: max(a, b, key=key))

    def mean(self) -> float:
        totals = self._pipeline().map(lambda x: (x + 0.0, 1)).reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]))
        return next((total / count for total, count in totals.tolist()), 0.0)

    def stats(self) -> StatCounter:
        return StatCounter(self._pipeline())

    variance = _of_stats("variance")
    stdev = _of_stats("stdev")
    sampleVariance = _of_stats("sampleVariance")
    sampleStdev = _of_stats("sampleStdev")

    def _counts(self, key: Function) -> dict[Any, int]:
        counts = self._pipeline().map(lambda item: (key(item), 1)).reduce_by_key(operator.add)
        return collections.defaultdict(int, counts.tolist())

    def countByValue(self) -> dict[Any, int]:
        return self._counts(lambda item: item)

    def countByKey(self) -> dict[Any, int]:
        return self._counts(lambda pair: pair[0])

    def foreach(self, f: Function) -> None:
        def visit(item: Any) -> bool:
            f(item)
            return False

        self._pipeline().filter(visit).count()

    def foreachPartition(self, f: Function) -> None:
        for part in self._lineage.partitions():
            result = f(iter(part))
            if hasattr(result, "__next__"):  # A generator does nothing until it is read.
                collections.deque(result, 0)

    def saveAsTextFile(self, path: str | os.PathLike[str], compressionCodecClass: str | None = None) -> None:
        """Writes `str(item)` as a line for each item, to part-00000, ... in a new folder."""
        target = os.fspath(path)
        target = target if target.startswith("file:/") else target.removeprefix("file:")
        self._pipeline().persist(target, compression=compressionCodecClass)
        if not self._lineage.session._only_explains and not writing.is_standard_output(target):
            folder = writing.folder_of(target)
            for name in os.listdir(folder):
                os.rename(os.path.join(folder, name), os.path.join(folder, name.replace("part_", "part-")))
            open(os.path.join(folder, "_SUCCESS"), "w").close()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else not_implemented(f"RDD.{name}")
