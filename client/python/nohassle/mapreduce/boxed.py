"""With worker processes, sends the steps that did not compile to their Python children.

A stream is still an iterable, which runs its jobs when it is read. One that is boxed also takes further steps, which
are fused into the same transform.
"""

from __future__ import annotations

import itertools
import time

from nohassle import shipping
from nohassle.errors import PySparkException
from nohassle.mapreduce import boxes, hosted, hosted_identities, steps
from nohassle.mapreduce.hosted_keys import ATOMS
from nohassle.sql import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from _nohassle import Engine, Relation

    from nohassle.mapreduce.boxes import Stage
    from nohassle.mapreduce.running import Run

# A block of a source in this process is one job, and has a task for each piece.
_PIECES = 16
_FIRST_BLOCK_ITEMS = 4096
_BLOCK_BYTES = 16 << 20
_BLOCK_SECONDS = 1.0
_MOST_ITEMS_IN_A_BOX = 256
_NEVER_CHANGE = ATOMS | {tuple}

_NARROW: dict[type[steps.Step], Callable[..., Iterable[Any]]] = {
    steps.Map: hosted.map_items,
    steps.FlatMap: hosted.flat_map_items,
    steps.Filter: hosted.filter_items,
}


class InEngine:
    """The items of a typed step, which a transform can read where they are."""

    def __init__(self, run: Run, step: steps.Step, items: Iterable[Any]) -> None:
        self.run = run
        self.step = step
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def try_out(self) -> None:
        """Raises if its compiled steps would, so that no function after them is called twice. For `take` that would
        mean reading all of the input."""
        stream = self.run.typed[self.step]
        if stream.may_fail and not isinstance(self.run.plan.outputs[0], steps.Take):
            stream.try_out()


class _Feed:
    """Cuts a source in this process into blocks of boxes. An exception of the source follows the items before it."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)
        self.failure: Exception | None = None
        self.is_over = False

    def _fill(self, block: list[bytes], most_items: int, deadline: float) -> None:
        size, waiting = 0, []
        try:
            for count, item in enumerate(self._items, 1):
                waiting.append(item)
                # Boxes grow with the block, so that a few items still make several pieces. An item that the source may
                # go on to change is pickled at once.
                if len(waiting) > min(count // (4 * _PIECES), _MOST_ITEMS_IN_A_BOX) or type(item) not in _NEVER_CHANGE:
                    block.append(boxes.pack(waiting))
                    size, waiting = size + len(block[-1]), []
                    if count >= most_items or size >= _BLOCK_BYTES or time.monotonic() > deadline:
                        return
        except Exception as failure:
            self.failure = failure
        self.is_over = True
        block.append(boxes.pack(waiting))

    def take(self, most_items: int, seconds: float) -> list[bytes]:
        block: list[bytes] = []
        self._fill(block, most_items, time.monotonic() + seconds)
        return block

    def blocks(self) -> Iterator[list[bytes]]:
        """They start small, since the source may be slow or endless, and few of its items wanted."""
        most_items = _FIRST_BLOCK_ITEMS
        while not self.is_over:
            yield self.take(most_items, _BLOCK_SECONDS)
            most_items *= 16
        if self.failure:
            raise self.failure


class _Job:
    """The relation that runs some stages and, if there is a step by key, that too."""

    def __init__(self, engine: Engine, source: Relation, name: str, work: boxes.Work) -> None:
        self._engine = engine
        self._works = [work]
        self._relation = shipping.transform(engine, source, name, work, boxes.SCHEMA)

    def then_by_key(self, step: steps.Step, memory: int) -> None:
        self._works[0].grouping = step.name, memory
        operator: Stage = (hosted.group_by_key, (step.name, memory))
        if step.function:
            operator = hosted.reduce_by_key, (step.function, step.name, memory)
        self._works.append(boxes.Work([(boxes.ungroup, ()), operator]))
        buckets = self._engine.make_relation("repartition", (self._relation,), (terms.position(1),), (), (), (0, False))
        self._relation = shipping.transform(self._engine, buckets, step.name, self._works[1], boxes.SCHEMA)

    def run(self, block: list[bytes] | None = None) -> Iterator[bytes]:
        if block is not None:
            cuts = [len(block) * i // _PIECES for i in range(_PIECES + 1)]
            self._works[0].pieces = [block[start:end] for start, end in itertools.pairwise(cuts)]
        return hosted.unload(self._engine.open_cursor(self._relation))

    def __enter__(self) -> _Job:
        return self

    def __exit__(self, *exception: object) -> None:
        for work in self._works:
            work.forget()


class Boxed:
    """The items of a source after some stages. `names` are those of the stages' steps."""

    def __init__(
        self, run: Run, source: Iterable[Any], stages: Sequence[Stage] = (), names: Sequence[str] = ()
    ) -> None:
        if isinstance(source, Boxed):
            stages, names, source = [*source._stages, *stages], [*source._names, *names], source._source
        self._run = run
        self._source: Iterable[Any] = source
        self._stages: Sequence[Stage] = stages
        self._names: Sequence[str] = names
        # A worker's memory is shared among its children.
        self._memory = run.memory // 4

    def _over(self, source: Iterable[Any]) -> Boxed:
        return Boxed(self._run, source, self._stages, self._names)

    def _job(self) -> _Job:
        work, name = boxes.Work(self._stages), " then ".join(self._names) or "pairs"
        if isinstance(self._source, InEngine):
            stream = self._source.run.typed[self._source.step]
            node, work.layout = (stream.node, "row") if isinstance(self._source.step, steps.Frame) else stream.output()
            return _Job(node.engine, node.relation, name, work)
        pieces = self._run.plan.session.range(0, _PIECES, 1, _PIECES)
        return _Job(pieces._engine, pieces._relation, name, work)

    def _after(self, failure: PySparkException) -> Boxed:
        """The same stream with the compiled steps before it in CPython, unless the failure cannot be theirs."""
        assert isinstance(self._source, InEngine)
        if (failure.getCondition() or "").startswith(("PYTHON_FUNCTION_", "PYTHON_PROCESS_", "PYTHON_VERSION_")):
            raise failure
        return self._over(self._source.run.after(failure, [self._source.step]).open([self._source.step])[0])

    def _lists_from_engine(self, source: InEngine) -> Iterator[Iterable[Any]]:
        handed_on = 0
        with self._job() as job:
            try:
                source.try_out()
                for box in job.run():
                    items = boxes.unpack(box)
                    yield items
                    handed_on += len(items)
                return
            except PySparkException as failure:
                if handed_on and not source.run.typed[source.step].is_repeatable:
                    raise
                again = self._after(failure)
        yield itertools.islice(again, handed_on, None)

    def _lists_from_here(self) -> Iterator[Iterable[Any]]:
        with self._job() as job:
            for block in _Feed(self._source).blocks():
                yield boxes.items_of(job.run(block))

    def __iter__(self) -> Iterator[Any]:
        lists = self._lists_from_engine(self._source) if isinstance(self._source, InEngine) else self._lists_from_here()
        return itertools.chain.from_iterable(lists)

    def _shuffled(self, step: steps.Step, block: list[bytes] | None) -> Iterator[Any]:
        """In the step's order. Each key comes from the workers once, so nothing is reduced here."""
        with self._job() as job:
            job.then_by_key(step, self._memory)
            pairs = boxes.items_of(job.run(block))
            yield from hosted.reduce_by_key(pairs, _refuse_to_merge, step.name, self._run.memory)

    def by_key(self, step: steps.Step) -> Iterator[Iterable[Any]]:
        """The output of reduce_by_key or group_by_key, in parts."""
        if isinstance(self._source, InEngine):
            pairs = self._shuffled(step, None)
            try:
                self._source.try_out()
                yield list(itertools.islice(pairs, 1))  # The job is over by then.
            except PySparkException as failure:
                yield from self._after(failure).by_key(step)
                return
            yield pairs
            return
        feed = _Feed(self._source)
        block = feed.take(_BLOCK_BYTES, float("inf"))
        if feed.is_over and not feed.failure:
            yield self._shuffled(step, block)
        else:
            # It does not fit in one job, or ends in an exception, so only the steps before go to the workers.
            source = boxes.items_of(itertools.chain(block, itertools.chain.from_iterable(feed.blocks())))
            yield step.host([self._over(source) if self._stages else source], self._run.memory)


def _refuse_to_merge(*values: object) -> None:
    raise TypeError("equal keys went to different workers, since their hash differs between processes")


def _sum(counts: Iterable[int]) -> Iterator[int]:
    yield sum(counts)


def is_narrow(step: steps.Step) -> bool:
    """Such a step always runs on the workers, and its items stay there for the next."""
    return type(step) in _NARROW


def shuffles(step: steps.Step, is_input_on_workers: bool) -> bool:
    return type(step) is steps.ReduceByKey or (type(step) is steps.GroupByKey and is_input_on_workers)


def _check_key(key: object) -> None:
    """A key that is equal only to itself would not find its copies, and its group would fall apart."""
    if isinstance(key, tuple | frozenset):
        for part in key:
            if type(part) not in ATOMS:
                _check_key(part)
    elif hosted_identities.matters(type(key)) and boxes.unpack(boxes.pack([key])) != [key]:
        raise TypeError(f"with worker processes keys are copied, so {type(key).__name__} needs __eq__ and __hash__")


def _with_checked_keys(items: Iterable[Any], are_pairs: bool = True) -> Iterator[Any]:
    for item in items:
        key = item[0] if are_pairs and isinstance(item, tuple | list) and item else item
        if type(key) not in ATOMS:
            _check_key(key)
        yield item


def host(run: Run, step: steps.Step, inputs: Sequence[Iterable[Any]]) -> Iterable[Any]:
    """As `step.host`, with as much as can be on the workers."""
    is_keyed = isinstance(step, steps.ReduceByKey | steps.GroupByKey | steps.Distinct | steps.Join)
    if not is_keyed or not any(is_narrow(earlier) or shuffles(earlier, False) for earlier in steps.in_order([step])):
        return _place(run, step, inputs)
    if isinstance(step, steps.Join):
        return _place(run, step, list(map(_with_checked_keys, inputs)))
    return _with_checked_keys(_place(run, step, inputs), are_pairs=not isinstance(step, steps.Distinct))


def _place(run: Run, step: steps.Step, inputs: Sequence[Iterable[Any]]) -> Iterable[Any]:
    kind = type(step)
    if is_narrow(step):
        return Boxed(run, inputs[0], [(_NARROW[kind], (step.function, step.name))], [step.name])
    source = inputs[0] if inputs else None
    if shuffles(step, isinstance(source, Boxed | InEngine)):
        return itertools.chain.from_iterable(Boxed(run, inputs[0]).by_key(step))
    if isinstance(source, Boxed):
        # Each partition does its part first, so that fewer items travel.
        if kind is steps.Count:
            return _sum(Boxed(run, source, [(boxes.count, ())]))
        if isinstance(step, steps.Take):
            inputs = [Boxed(run, source, [(itertools.islice, (step.count,))])]
        if kind is steps.Distinct:
            inputs = [Boxed(run, source, [(hosted.distinct, (step.name, run.memory // 4))])]
    return step.host(inputs, run.memory)
