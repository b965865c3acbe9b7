"""How an RDD is made. Each action turns that into a pipeline anew, since a cache may have come or gone.

Most steps ignore partitions, and see one stream. Partitions are cut only for the calls that show them.
"""

from __future__ import annotations

import itertools
import pickle

import _nohassle

from nohassle import pickling
from nohassle.mapreduce import hosted, sessions
from nohassle.mapreduce.pipeline import DataSource
from nohassle.mapreduce.steps import in_order
from nohassle.rdd.binding import bound_now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from nohassle.mapreduce.pipeline import Pipeline
    from nohassle.sql.session import Session

_ITEMS_IN_A_PICKLE = 1024


class Repeatable:
    """An iterable that calls a function for the items of each pass."""

    def __init__(self, start: Callable[[], Iterable[Any]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Any]:
        return iter(self._start())


def even_sizes(total: int, count: int, unit: int = 1) -> list[int]:
    """Of `count` partitions, which are cut between batches of `unit` items."""
    batches = -(-total // unit)
    cuts = [min(batches * i // count * unit, total) for i in range(count + 1)]
    return [end - start for start, end in itertools.pairwise(cuts)]


class Stored:
    """Items that every pass gets as they were: a function may change those that it is given, as in PySpark."""

    def __init__(self, items: Iterable[Any], session: Session) -> None:
        self.session = session
        self.items: Iterable[Any]
        if isinstance(items, range):
            self.items, self.count = items, len(items)
            return
        memory, rest = sessions.hosted_memory(session), iter(items)
        portion = _nohassle.Portion(rest, memory // 2)
        first = list(portion)
        if portion.is_last() and not isinstance(hosted.load(first), str):
            self.items, self.count = tuple(first), len(first)
            return
        self.count = 0
        pickles = hosted.Spool(self._pickled(itertools.chain(first, rest)), memory // 2)
        for _ in pickles:
            pass
        self.items = Repeatable(lambda: itertools.chain.from_iterable(map(pickle.loads, pickles)))

    def _pickled(self, items: Iterator[Any]) -> Iterator[bytes]:
        while batch := list(itertools.islice(items, _ITEMS_IN_A_PICKLE)):
            self.count += len(batch)
            yield pickling.dumps(batch)

    def whole(self) -> Pipeline:
        return DataSource(self.items, session=self.session)

    def cut(self, sizes: Sequence[int]) -> Iterator[Pipeline]:
        rest = iter(self.items)
        for start, end in itertools.pairwise(itertools.accumulate(sizes, initial=0)):
            items = self.items
            part = items[start:end] if isinstance(items, range | tuple) else list(itertools.islice(rest, end - start))
            yield DataSource(part, session=self.session)


class Lineage:
    """`make` gives its pipeline from those of its inputs. If it `is_narrow`, that also serves for each partition of
    its one input. Otherwise `split` gives its partitions or, without that, its items are cut evenly."""

    def __init__(
        self,
        session: Session,
        make: Callable[..., Pipeline],
        count: int,
        inputs: Sequence[Lineage] = (),
        *,
        is_narrow: bool = False,
        split: Callable[[], Iterable[Pipeline]] | None = None,
    ) -> None:
        self.session = session
        self.count = count  # Of partitions.
        self.inputs = inputs
        self.is_cached = False
        self._make = make
        self._is_narrow = is_narrow
        self._is_bound = False
        self._split = split
        self._kept: tuple[Stored, list[int]] | None = None

    @staticmethod
    def of_partitions(session: Session, count: int, partitions: Callable[[], Iterable[Iterable[Any]]]) -> Lineage:
        """For items that this interpreter computes."""
        whole = DataSource(Repeatable(lambda: itertools.chain.from_iterable(partitions())), session=session)
        return Lineage(
            session, lambda: whole, count, split=lambda: (DataSource(part, session=session) for part in partitions())
        )

    def bound(self) -> Lineage:
        """The same items, from functions that keep the variables that they have now."""
        steps, source = [], self
        while source._is_narrow and not source._is_bound:
            steps.append(source)
            source = source.inputs[0]
        for step in reversed(steps):
            source = Lineage(self.session, bound_now(step._make), self.count, [source], is_narrow=True)
            source._is_bound = True
        return source

    def cache(self, is_wanted: bool) -> None:
        if is_wanted:
            bound = self.bound()
            self._make, self.inputs, self._is_bound = bound._make, bound.inputs, True
        self.is_cached = is_wanted
        self._kept = self._kept if is_wanted else None

    def _keep(self) -> tuple[Stored, list[int]]:
        if self._kept is None:
            sizes: list[int] = []

            def counted(part: Pipeline) -> Iterator[Any]:
                sizes.append(0)
                for sizes[-1], item in enumerate(part, 1):  # noqa: B020
                    yield item

            items = itertools.chain.from_iterable(map(counted, self._computed_partitions()))
            self._kept = Stored(items, self.session), sizes
        return self._kept

    def _computed(self) -> Pipeline:
        made: dict[Any, Pipeline] = {}
        needed: list[Any] = in_order(self.inputs, lambda step: step.is_cached)  # type: ignore[arg-type,attr-defined]
        for step in needed:
            made[step] = step._keep()[0].whole() if step.is_cached else step._make(*map(made.get, step.inputs))
        return self._make(*map(made.get, self.inputs))

    def pipeline(self) -> Pipeline:
        return self._keep()[0].whole() if self.is_cached else self._computed()

    def _through_narrow_steps(self) -> Iterator[Pipeline]:
        """In a loop, since there may be thousands."""
        steps = [self]
        while (source := steps[-1].inputs[0])._is_narrow and not source.is_cached:
            steps.append(source)
        for part in source.partitions():
            for step in reversed(steps):
                part = step._make(part)
            yield part

    def _computed_partitions(self) -> Iterable[Pipeline]:
        if self.count == 1:
            return [self._computed()]
        if self._is_narrow:
            return self._through_narrow_steps()
        if self._split:
            return self._split()
        stored = Stored(self._computed(), self.session)
        return stored.cut(even_sizes(stored.count, self.count))

    def partitions(self) -> Iterable[Pipeline]:
        if not self.is_cached:
            return self._computed_partitions()
        stored, sizes = self._keep()
        return stored.cut(sizes)
