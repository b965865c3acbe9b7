"""RDD's methods that make new RDDs. Each wraps the user's function in no more than the compiler can read through."""

from __future__ import annotations

import copy
import itertools
import math
import operator
import random

from nohassle.errors import error, wrong_class
from nohassle.mapreduce.pipeline import Pipeline
from nohassle.rdd.actions import Actions, is_scalar
from nohassle.rdd.binding import bound_now
from nohassle.rdd.lineage import Lineage
from nohassle.sql import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from nohassle.mapreduce.pipeline import Function, Reducer


def checked_partitions(count: int) -> int:
    if operator.index(count) < 1:
        raise error("VALUE_OUT_OF_BOUNDS", f"the number of partitions must be positive, not {count}")
    return count


def _lineages(rdds: Iterable[object]) -> list[Lineage]:
    lineages = []
    for rdd in rdds:
        if not isinstance(rdd, RDD):
            raise wrong_class("NOT_RDD", "other", "an RDD", rdd)
        lineages.append(rdd._lineage.bound())
    return lineages


class _Combined:
    """Tells the combiner of a key from its first value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _combine(pairs: Pipeline, create: Function, merge: Reducer) -> Pipeline:
    def combiner(first: Any) -> Any:
        return first.value if type(first) is _Combined else create(first)

    folded = pairs.reduce_by_key(lambda earlier, value: _Combined(merge(combiner(earlier), value)))
    return folded.map(lambda pair: (pair[0], combiner(pair[1])))


def _marked(keys: Pipeline) -> Pipeline:
    return keys.distinct().map(lambda key: (key, True))


def _without_keys(pairs: Pipeline, keys: Pipeline) -> Pipeline:
    unmatched = pairs.join(_marked(keys), "left").filter(lambda pair: pair[1][1] is None)
    return unmatched.map(lambda pair: (pair[0], pair[1][0]))


def _cogroup(*sides: Pipeline) -> Pipeline:
    def tagged(side: int) -> Pipeline:
        return sides[side].map(lambda pair: (pair[0], (side, pair[1])))

    numbers = range(len(sides))
    groups = Pipeline.union(*map(tagged, numbers)).group_by_key()
    return groups.map(lambda pair: (pair[0], tuple([v for side, v in pair[1] if side == i] for i in numbers)))


def _poisson(chance: random.Random, mean: float) -> int:
    """The arrivals in so much time."""
    count = 0
    while (mean := mean + math.log(1 - chance.random())) > 0:
        count += 1
    return count


def _joining(how: str) -> Callable[..., RDD]:
    def join(self: RDD, other: RDD, numPartitions: int | None = None) -> RDD:
        """(key, (value, other value)) for each match."""
        return self._wide(lambda left, right: left.join(right, how), numPartitions, other)

    return join


class RDD(Actions):
    """Items that are computed when an action needs them. A `partitionFunc` is accepted and has no effect."""

    def _narrow(self, make: Callable[[Pipeline], Pipeline]) -> RDD:
        own = self._lineage
        return RDD(Lineage(own.session, make, own.count, [own], is_narrow=True))

    def _wide(self, make: Callable[..., Pipeline], count: int | None, *others: RDD) -> RDD:
        inputs = _lineages([self, *others])
        count = max(1, *(each.count for each in inputs)) if count is None else checked_partitions(count)
        return RDD(Lineage(self._lineage.session, bound_now(make), count, inputs))

    def _by_partition(self, partitions: Callable[[], Iterable[Iterable[Any]]], count: int | None = None) -> RDD:
        return RDD(Lineage.of_partitions(self._lineage.session, count or self._lineage.count, partitions))

    def map(self, f: Function, preservesPartitioning: bool = False) -> RDD:
        return self._narrow(lambda items: items.map(f))

    def flatMap(self, f: Function, preservesPartitioning: bool = False) -> RDD:
        return self._narrow(lambda items: items.flat_map(f))

    def filter(self, f: Function) -> RDD:
        return self._narrow(lambda items: items.filter(f))

    def mapValues(self, f: Function) -> RDD:
        return self.map(lambda pair: (pair[0], f(pair[1])))

    def flatMapValues(self, f: Function) -> RDD:
        return self.flatMap(lambda pair: ((pair[0], value) for value in f(pair[1])))

    def keys(self) -> RDD:
        return self.map(lambda pair: pair[0])

    def values(self) -> RDD:
        return self.map(lambda pair: pair[1])

    def keyBy(self, f: Function) -> RDD:
        return self.map(lambda item: (f(item), item))

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[Any]], Iterable[Any]], preservesPartitioning: bool = False
    ) -> RDD:
        """The function runs in the job's own process."""
        return self._by_partition(lambda: (f(i, iter(part)) for i, part in enumerate(self._lineage.partitions())))

    def mapPartitions(self, f: Function, preservesPartitioning: bool = False) -> RDD:
        return self.mapPartitionsWithIndex(lambda _, items: f(items))

    def glom(self) -> RDD:
        return self.mapPartitions(lambda items: [list(items)])

    def zipWithIndex(self) -> RDD:
        def numbered() -> Iterator[Iterable[Any]]:
            numbers = itertools.count()
            return (zip(part, numbers, strict=False) for part in self._lineage.partitions())

        return self._by_partition(numbered)

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD:
        """About a fraction of the items, and the same ones in each action."""
        if not 0 <= fraction < math.inf:
            raise error("VALUE_OUT_OF_BOUNDS", f"the fraction must be finite and not negative, and is {fraction}")
        fixed = terms.seed_or_random(seed)

        def draw(index: int, items: Iterator[Any]) -> Iterator[Any]:
            chance = random.Random(f"{fixed} {index}")
            for item in items:
                yield from [item] * (_poisson(chance, fraction) if withReplacement else chance.random() < fraction)

        return self.mapPartitionsWithIndex(draw)

    def repartition(self, numPartitions: int) -> RDD:
        return self._wide(lambda items: items, numPartitions)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD:
        is_fewer = checked_partitions(numPartitions) < self._lineage.count
        return self.repartition(numPartitions) if shuffle or is_fewer else self._narrow(lambda items: items)

    @staticmethod
    def _union(rdds: Sequence[RDD]) -> RDD:
        inputs = _lineages(rdds)

        def split() -> Iterator[Pipeline]:
            return itertools.chain.from_iterable(each.partitions() for each in inputs)

        return RDD(Lineage(inputs[0].session, Pipeline.union, sum(each.count for each in inputs), inputs, split=split))

    def union(self, other: RDD) -> RDD:
        return RDD._union([self, other])

    __add__ = union

    def distinct(self, numPartitions: int | None = None) -> RDD:
        return self._wide(Pipeline.distinct, numPartitions)

    def intersection(self, other: RDD) -> RDD:
        return self._wide(lambda left, right: _marked(left).join(_marked(right)), None, other).keys()

    def subtract(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self.map(lambda item: (item, True))._wide(_without_keys, numPartitions, other).keys()

    def subtractByKey(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._wide(_without_keys, numPartitions, other.keys())

    def cartesian(self, other: RDD) -> RDD:
        count = self.getNumPartitions() * other.getNumPartitions()
        return self.keyBy(lambda _: 0).join(other.keyBy(lambda _: 0), count or None).values()

    def reduceByKey(self, func: Reducer, numPartitions: int | None = None, partitionFunc: object = None) -> RDD:
        return self._wide(lambda pairs: pairs.reduce_by_key(func), numPartitions)

    def groupByKey(self, numPartitions: int | None = None, partitionFunc: object = None) -> RDD:
        """Each key with the list of its values."""
        return self._wide(Pipeline.group_by_key, numPartitions)

    def groupBy(self, f: Function, numPartitions: int | None = None, partitionFunc: object = None) -> RDD:
        return self.keyBy(f).groupByKey(numPartitions)

    def _in_each_partition(self, make: Callable[[Pipeline], Pipeline]) -> RDD:
        if self._lineage.count == 1:
            return self._narrow(make)
        return self._by_partition(lambda: (make(part).tolist() for part in self._lineage.partitions()))

    def combineByKey(
        self,
        createCombiner: Function,
        mergeValue: Reducer,
        mergeCombiners: Reducer,
        numPartitions: int | None = None,
        partitionFunc: object = None,
    ) -> RDD:
        """Combines the values of a key within each partition, and then those results."""
        combined = self._in_each_partition(lambda pairs: _combine(pairs, createCombiner, mergeValue))
        return combined.reduceByKey(mergeCombiners, numPartitions)

    def aggregateByKey(
        self,
        zeroValue: Any,
        seqFunc: Reducer,
        combFunc: Reducer,
        numPartitions: int | None = None,
        partitionFunc: object = None,
    ) -> RDD:
        return self.combineByKey(lambda v: seqFunc(copy.deepcopy(zeroValue), v), seqFunc, combFunc, numPartitions)

    def foldByKey(
        self, zeroValue: Any, func: Reducer, numPartitions: int | None = None, partitionFunc: object = None
    ) -> RDD:
        if not is_scalar(zeroValue):
            return self.aggregateByKey(zeroValue, func, func, numPartitions)
        reduced = self._in_each_partition(lambda pairs: pairs.reduce_by_key(func))
        return reduced.mapValues(lambda value: func(zeroValue, value)).reduceByKey(func, numPartitions)

    def sortBy(self, keyfunc: Function, ascending: bool = True, numPartitions: int | None = None) -> RDD:
        return self._wide(lambda items: items.sort(keyfunc, ascending), numPartitions)

    def sortByKey(
        self, ascending: bool = True, numPartitions: int | None = None, keyfunc: Function = lambda key: key
    ) -> RDD:
        return self.sortBy(lambda pair: keyfunc(pair[0]), ascending, numPartitions)

    join = _joining("inner")
    leftOuterJoin = _joining("left")
    rightOuterJoin = _joining("right")
    fullOuterJoin = _joining("full")

    def cogroup(self, other: RDD, numPartitions: int | None = None) -> RDD:
        """Each key with the list of its values on each side."""
        return self._wide(_cogroup, numPartitions, other)

    def groupWith(self, other: RDD, *others: RDD) -> RDD:
        return self._wide(_cogroup, None, other, *others)
