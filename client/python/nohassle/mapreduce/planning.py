"""Chooses, for one action, which steps run in the engine. README.md has the rules."""

from __future__ import annotations

import sys

from nohassle.errors import PySparkException
from nohassle.mapreduce import hosted, relations, sessions
from nohassle.mapreduce.reading import NotCompiled
from nohassle.mapreduce.steps import (
    FEWEST_ITEMS,
    Count,
    Filter,
    Frame,
    Lines,
    Map,
    Reduce,
    Sort,
    Step,
    common_session,
    in_order,
)
from nohassle.mapreduce.typed import Typed
from nohassle.sql.terms import position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Sequence
    from typing import Any

    from nohassle.sql.session import Session
    from nohassle.sql.terms import Term

weighs_costs = True  # Tests turn this off, so that small lists and ranges are compiled too.
_SAMPLED_ITEMS = 100
HOSTED_INPUT = "its input comes from CPython"
_TOO_SHORT = f"that is quicker for under {FEWEST_ITEMS:,} items"


def _has_plain_decimals() -> bool:
    """Whether Decimals of 28 digits are added and multiplied exactly, as compiled code takes them to be."""
    decimal = sys.modules.get("decimal")
    return not decimal or (decimal.getcontext().prec >= 28 and decimal.getcontext().rounding != decimal.ROUND_FLOOR)


class Plan:
    """`is_watched` is whether the user's code runs between the items of the output, as the body of a loop does. With
    `explains`, making it fills no cache. Its `outputs` stand for those that it is given."""

    def __init__(
        self,
        outputs: Sequence[Step],
        *,
        is_watched: bool = False,
        session: Session | None = None,
        is_eager: bool = False,
        explains: bool = False,
    ) -> None:
        self.given_session = common_session(session, *(step.session for step in outputs))
        if any(output.has_cache for output in outputs):
            from nohassle.mapreduce.caching import settle

            outputs = settle(outputs, self.given_session, is_watched=is_watched, explains=explains)
        self.outputs = outputs
        self.steps = in_order(outputs)
        self.users: dict[Step, list[Step]] = {step: [] for step in self.steps}
        for step in self.steps:
            for source in step.inputs:
                self.users[source].append(step)
        self.typed: dict[Step, Typed] = {}
        self.reasons: dict[Step, str] = {}  # Why each of the others is hosted.
        self._is_watched = is_watched
        self._is_eager = is_eager
        self.has_workers = sessions.has_workers(self.given_session)
        self._may_load_short = self.has_workers or any(step.is_large for step in self.steps)
        self._session: Session | None = None
        self._barred: dict[Step, str] = {}
        self._captures: dict[Step, str] = {}
        self._spellings: dict[Step, Hashable] = {}
        self._costs: dict[Step, int] = {}
        self._loaded: dict[Step, Typed] = {}
        self._sampled: set[Step] = set()
        self._loads_all = False
        self._kept: set[Step] = set()
        self._loans = relations.Loans()
        self._walk()
        while (
            self._bar_matches()
            or self._bar(self.exposed(is_watched))
            or self._bar_losses()
            or self._bar_short()
            or self._load_lists()
            or self._keep_shared()
        ):
            self._walk()

    @property
    def session(self) -> Session:
        self._session = self._session or sessions.choose(self.given_session)
        return self._session

    @property
    def reads_lists(self) -> bool:
        """Then its relations have their rows only for as long as it lasts."""
        return not self._loaded.keys().isdisjoint(self.typed)

    def is_current(self) -> bool:
        """Whether the values that its typed steps captured are still the same."""
        if self._captures.keys().isdisjoint(self.typed):
            return True
        now = self.eager()
        return all(self._spellings[step] == now._spellings.get(step) for step in self._captures if step in self.typed)

    def eager(self) -> Plan:
        """As it would be if loading a source into the engine always paid, and was always safe. It is not to be run."""
        return Plan(self.outputs, is_watched=self._is_watched, session=self.given_session, is_eager=True)

    def note_capture(self, step: Step, reason: str, *captured: Term) -> None:
        """The step stays in the engine only if no Python code runs until it is done."""
        if step.inputs or not self._is_eager:
            self._captures[step] = reason
        self._spellings[step] = relations.spelling(captured)

    def bar_users(self, step: Step, reason: str) -> None:
        self._bar(dict.fromkeys(self.users[step], reason))

    def weigh(self, source: Step, cost: int) -> None:
        """The source goes to the engine only if the steps that follow it there gain more than its cost."""
        if weighs_costs and not self._is_eager:
            if not source.is_large and not self._may_load_short:
                raise NotCompiled(_TOO_SHORT)
            self._costs[source] = cost

    def load(self, source: Step, items: Sequence[Any]) -> Typed:
        """The items as a relation. Until it is clear that they are wanted so, the first few stand for them all."""
        self.weigh(source, cost=1)
        if source not in self._loaded:
            is_sample = not self._loads_all and len(items) > _SAMPLED_ITEMS
            rows = hosted.load(list(items[:_SAMPLED_ITEMS] if is_sample else items))
            if isinstance(rows, str):
                raise NotCompiled(rows)
            self._loaded[source] = Typed(self._loans.rows(self.session, rows), position(0))
            self._sampled.update([source] if is_sample else [])
        return self._loaded[source]

    def _compile(self, step: Step) -> Typed:
        if step in self._barred:
            raise NotCompiled(self._barred[step])
        if any(source not in self.typed for source in step.inputs):
            raise NotCompiled(HOSTED_INPUT)
        if step.function is not None and not _has_plain_decimals() and self.typed[step.inputs[0]].holds_decimals:
            raise NotCompiled("the decimal context has been changed")
        try:
            stream = step.compile(self, [self.typed[source] for source in step.inputs])
            stream = stream.kept(self._loans) if step in self._kept else stream
            if not step.needs_engine:
                stream.output()  # Any step may turn out to be the engine's last.
        except RecursionError:
            raise NotCompiled("it is nested too deeply") from None
        except PySparkException as refusal:
            is_optional = refusal.getCondition() == "SESSION_FORKED" or relations.cpython_may_cure(refusal)
            if step.needs_engine or not is_optional:
                raise
            raise NotCompiled(str(refusal.args[0])) from None
        return stream

    def _walk(self) -> None:
        earlier = self.reasons
        self.typed, self.reasons, self._captures = {}, {}, {}
        for step in self.steps:
            try:
                self.typed[step] = self._compile(step)
            except NotCompiled as refusal:
                # A function that does not compile may be why its list is no longer loaded, and says more.
                is_knock_on = refusal.reason == HOSTED_INPUT
                self.reasons[step] = earlier.get(step, refusal.reason) if is_knock_on else refusal.reason

    def exposed(self, is_watched: bool) -> dict[Step, str]:
        """The typed steps whose captured values Python code could change before they are done, with the reasons."""
        unsealed = self.typed.keys() - self._sealed(is_watched) if self._captures else set()
        return {step: reason for step, reason in self._captures.items() if step in unsealed}

    def _sealed(self, is_watched: bool) -> set[Step]:
        """The steps that are done before any Python code runs."""
        if not is_watched and not any(step.runs_python for step in self.reasons):
            return set(self.steps)
        step = self.outputs[0]
        while len(self.outputs) == 1:
            if step.blocks and step in self.typed:
                return set(in_order([step]))
            if len(step.inputs) != 1:
                break
            step = step.inputs[0]
        return set()

    def _bar(self, reasons: dict[Step, str]) -> bool:
        self._barred.update(reasons)
        return bool(reasons)

    def _bar_matches(self) -> bool:
        """A match, a dict or the like in the engine is not an object that could be handed over or stored."""
        escaping = [
            step
            for step, stream in self.typed.items()
            if stream.holds_matches
            and (
                self.is_handed_over(step)
                or not all(isinstance(user, Map | Filter | Count | Reduce | Sort) for user in self.users[step])
            )
        ]
        reason = "its matches, dicts, named tuples or mixed ints and floats are needed as Python objects"
        return self._bar(dict.fromkeys(escaping, reason))

    def _bar_losses(self) -> bool:
        gains: dict[Step, int] = {}
        for step in reversed(self.steps):
            if step in self.typed:
                gains[step] = step.gain + max((gains.get(user, 0) for user in self.users[step]), default=0)
        losses = [
            source for source, cost in self._costs.items() if source.is_large and gains.get(source, cost + 1) <= cost
        ]
        return self._bar(dict.fromkeys(losses, "too little of what follows is compiled for columns to pay"))

    def _bar_short(self) -> bool:
        """A short source stays in the engine if it meets a large one there, or if that spares the workers from
        starting Python. It would be only one task, so it must not feed a function that runs in CPython on them."""
        applying = [step for step in self.steps if step.function is not None]
        if self.has_workers and applying and all(step in self.typed for step in applying):
            return False
        large: set[Step] = set()
        for step in self.typed:
            if step.is_large or not large.isdisjoint(step.inputs):
                large.add(step)
        wanted = set(in_order(large))
        reason = "too little of what follows is compiled" if self.has_workers else _TOO_SHORT
        return self._bar({source: reason for source in self._costs if source in self.typed and source not in wanted})

    def _load_lists(self) -> bool:
        wanted, self._sampled, self._loads_all = self._sampled & self.typed.keys(), set(), True
        for source in wanted:
            del self._loaded[source]
        return bool(wanted)

    def is_handed_over(self, step: Step) -> bool:
        """Whether the items of a typed step come to this interpreter."""
        is_result = step in self.outputs and not isinstance(step, Lines)
        return is_result or any(user not in self.typed for user in self.users[step])

    def _keep_shared(self) -> bool:
        """Within one job the engine computes a shared step once. One that several jobs need is kept between them."""
        jobs: dict[Step, set[Step | None]] = {}
        shared = set()
        for step in reversed(self.steps):
            if step in self.typed:
                parts = [jobs[user] for user in self.users[step] if user in self.typed]
                parts += [{step}] if self.is_handed_over(step) else [{None}] if step in self.outputs else []
                jobs[step] = set().union(*parts)
                if jobs[step] not in parts and (step.inputs or isinstance(step, Frame)):
                    shared.add(step)
        is_new, self._kept = not shared <= self._kept, self._kept | shared
        return is_new
