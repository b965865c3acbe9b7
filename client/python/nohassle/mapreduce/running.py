"""Runs a plan, and runs a typed part again in CPython when it raises."""

from __future__ import annotations

import itertools

from nohassle.errors import PySparkException
from nohassle.mapreduce import hosted, relations, sessions
from nohassle.mapreduce.progress import Meter
from nohassle.mapreduce.reading import NotCompiled
from nohassle.mapreduce.steps import Reduce, in_order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence
    from typing import Any

    from nohassle.mapreduce.planning import Plan
    from nohassle.mapreduce.steps import Step
    from nohassle.mapreduce.typed import Typed

# Of the steps that hold items, only a few do so at the same time.
_MOST_SHARES = 3
# So few new lists or tuples are freed again before they set off the garbage collector.
_ITEMS_AT_ONCE = 128


class Report:
    """How an action ran. It describes the steps that the user made, other than sources, from first to last."""

    def __init__(self, plan: Plan) -> None:
        steps = [step for step in plan.steps if step.inputs and step.is_shown]
        self.compiled = [step in plan.typed for step in steps]
        self.reasons = [plan.reasons.get(step) for step in steps]  # Why not, or None.
        self.reruns: list[str] = []  # The failures after which compiled steps ran again in CPython.

    def __repr__(self) -> str:
        return f"Report(compiled={self.compiled}, reasons={self.reasons}, reruns={self.reruns})"


def _closing_on_error(items: Iterable[Any], pools: list[Any]) -> Iterator[Any]:
    """A traceback would keep the iterators of parallel steps, and so their processes, for as long as it is kept."""
    try:
        yield from items
    except (Exception, KeyboardInterrupt, SystemExit):
        for pool in pools:
            pool.close()
        raise


class Run:
    """One attempt at some outputs, in which the steps of `typed` are left to the engine."""

    def __init__(self, plan: Plan, report: Report, typed: Mapping[Step, Typed] | None = None) -> None:
        self.plan = plan
        self.report = report
        self.typed = plan.typed if typed is None else typed
        holders = sum((step.blocks and step not in self.typed) + (len(plan.users[step]) > 1) for step in plan.steps)
        self.memory = sessions.hosted_memory(plan.given_session) // min(max(holders, 1), _MOST_SHARES)

    def open(self, outputs: Sequence[Step]) -> list[Iterable[Any]]:
        """The items of each. Nothing is computed until one is asked for, and nothing twice."""
        steps = in_order(outputs, self.typed.__contains__)
        uses = dict.fromkeys(steps, 0)
        for step in itertools.chain(outputs, *(step.inputs for step in steps if step not in self.typed)):
            uses[step] += 1
        streams: dict[Step, Iterable[Any]] = {}
        pools: list[Any] = []
        # `self.memory` is half of the session's, for when one step fills while another empties.
        holders = sum(step.blocks and step not in self.typed for step in steps) + sum(n > 1 for n in uses.values())
        memory = 2 * self.memory // max(holders, 2)
        for step in steps:
            if step in self.typed:
                items = self._typed_items(step)
            else:
                items = self._host(step, [streams[source] for source in step.inputs], memory)
                pools += [items] if getattr(step, "parallelism", None) and not self.plan.has_workers else []
            streams[step] = hosted.Spool(items, memory) if uses[step] > 1 else items
        return [_closing_on_error(streams[step], pools) if pools else streams[step] for step in outputs]

    def _typed_items(self, step: Step) -> Iterable[Any]:
        items, stream = itertools.chain.from_iterable(self._batches(step)), self.typed[step]
        if not self.plan.has_workers or not stream.can_be_resumed:
            return items
        from nohassle.mapreduce import boxed

        return boxed.InEngine(self, step, items)

    def _host(self, step: Step, inputs: Sequence[Iterable[Any]], memory: int) -> Iterable[Any]:
        if not self.plan.has_workers:
            return step.host(inputs, memory)
        from nohassle.mapreduce import boxed

        return boxed.host(self, step, inputs)

    def after(self, failure: PySparkException, failed: Sequence[Step]) -> Run:
        """The attempt that follows a failure of these typed steps, unless that is none of their functions'.

        It first leaves to the engine what cannot have failed, and all up to an earlier sort or reduction, which may
        not have. If that fails too, the engine only reads.
        """
        if not relations.cpython_may_cure(failure) or all(step.needs_engine for step in failed):
            raise failure
        self.report.reruns.append(str(failure))
        is_first = self.typed is self.plan.typed
        typed = {
            step: stream
            for step, stream in self.typed.items()
            if step.needs_engine
            or (is_first and step.inputs and step not in failed and (step.blocks or not stream.may_fail))
        }
        return Run(self.plan, self.report, typed)

    def _batches(self, step: Step) -> Iterator[Iterable[Any]]:
        """The items of a typed step. If a rerun may not give those that were handed on first, none is until the end."""
        if step.needs_engine:
            yield from self._fetch(step, is_counted=False)
            return
        stream = self.typed[step]
        holds_back = not stream.is_repeatable
        handed_on = 0
        try:
            if holds_back and stream.may_fail:
                yield self._held(step)
                return
            for batch in self._fetch(step):
                yield batch
                handed_on += len(batch)
            return
        except PySparkException as failure:
            if holds_back and handed_on:
                raise
            again = self._long_sums(step, failure)
            rerun = self.after(failure, [step]) if again is None else None
        yield itertools.islice(rerun.open([step])[0] if rerun else again or (), handed_on, None)

    def _long_sums(self, step: Step, failure: PySparkException) -> Iterable[Any] | None:
        """The items of a reducer, if all that failed is that its sums of ints went past 64 bits."""
        if isinstance(step, Reduce) and failure.getCondition() == "ARITHMETIC_OVERFLOW":
            try:
                halves = step.in_halves(self.plan.typed[step.inputs[0]])
                return map(step.from_halves, Run(self.plan, self.report, {step: halves})._held(step))
            except NotCompiled:
                pass
            except PySparkException as other:
                if not relations.cpython_may_cure(other):
                    raise
        return None

    def _fetch(self, step: Step, is_counted: bool = True) -> Iterator[Any]:
        """Lists of items; or, if nobody counts them, one iterator, which is quicker."""
        node, layout = step.output(self.typed[step])
        with Meter([step]) as meter:
            cursor = meter.during(node.engine.open_cursor, node.relation)
            if not is_counted and not meter.is_shown:
                yield hosted.unload(cursor, layout)
                return
            while (rows := meter.during(next, cursor, None)) is not None:
                items = hosted.unload([rows], layout)
                while batch := list(itertools.islice(items, _ITEMS_AT_ONCE)):
                    meter.add(len(batch))
                    yield batch

    def _held(self, step: Step) -> Iterable[Any]:
        spool = hosted.Spool(itertools.chain.from_iterable(self._fetch(step)), self.memory)
        for _ in spool:
            pass
        return spool
