"""What the items of a cache are computed from. A recipe depends on the steps alone, never on where or how they run."""

from __future__ import annotations

import decimal
import itertools
from collections.abc import Iterator
from hashlib import sha256

from nohassle.mapreduce import hosted, sessions, steps
from nohassle.mapreduce.hosted_keys import ATOMS
from nohassle.mapreduce.reading import NoFingerprint, NotCompiled
from nohassle.mapreduce.reading.fingerprints import Series, fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from nohassle.mapreduce.planning import Plan
    from nohassle.mapreduce.typed import Typed
    from nohassle.sql.session import Session

# What a step holds that has no bearing on its items. Anything else that it holds does.
_INCIDENTAL = frozenset(["has_cache", "inputs", "parallelism", "session", "shows_progress", "stage_name"])
_HASHED_AT_ONCE = 256


def digest_of_function(body: object) -> bytes | None:
    """For the recipe of a DataFrame that calls it."""
    try:
        return fingerprint(body)
    except NoFingerprint:
        return None


class Tap(steps.Step):
    """Stands, in one action, for a source whose items can be known only by reading them."""

    gain = 0

    def __init__(self, source: steps.Items) -> None:
        super().__init__(session=source.session)
        self.source = source
        self.count = source.all_read[0] if source.all_read else 0
        self.digest = source.all_read[1] if source.all_read else None  # It comes when the source ends.
        self._ahead: list[hosted.Spool] = []
        self._rest = self._hash_as_they_pass()

    @property
    def name(self) -> str:
        return self.source.name

    def _hash_as_they_pass(self) -> Iterator[Any]:
        """An item that can change is hashed before it is handed on."""
        digest, series, is_known = sha256(), Series(), True
        pending: list[Any] = []
        self.count, self.digest = 0, None
        for item in self.source.host((), 0):
            self.count += 1
            if type(item) in ATOMS or (type(item) is tuple and ATOMS.issuperset(map(type, item))):
                pending.append(item)
            elif is_known:
                try:
                    pending.append([series.fingerprint(item)])
                except NoFingerprint:
                    is_known = False
            if len(pending) == _HASHED_AT_ONCE:
                digest.update(series.fingerprint(pending))
                pending = []
            yield item
        digest.update(series.fingerprint(pending))
        self.digest = digest.hexdigest()[:32] if is_known else None
        if self.digest and isinstance(self.source.items, Iterator):
            self.source.all_read = (self.count, self.digest)

    def look_ahead(self, count: int, memory: int) -> None:
        """Reads on until it is clear whether there are `count` items, and keeps them for the steps that follow."""
        if self.digest is None and self.count <= count:
            self._ahead.append(hosted.Spool(itertools.islice(self._rest, count + 1 - self.count), memory))
            for _ in self._ahead[-1]:
                pass

    def compile(self, plan: Plan, inputs: Sequence[Typed]) -> Typed:
        raise NotCompiled("only a range, a list or a tuple is loaded into columns")

    def host(self, inputs: steps.Inputs, memory: int) -> Iterable[Any]:
        return itertools.chain(*self._ahead, self._rest)


class Recipe:
    """Of one cache. Its text is the digest of the steps, then the count and the digest of each tap's items."""

    def __init__(self) -> None:
        self.steps: str | None = None
        self.doubt: str | None = None  # Why no cache will do.
        self.taps: list[Tap] = []
        self.upstream: list[steps.Cache | str] = []  # A DataFrame's is its path.

    @property
    def text(self) -> str | None:
        """None for as long as any of it is unknown."""
        if self.steps is None or not all(tap.digest for tap in self.taps):
            return None
        return "/".join([self.steps, *(f"{tap.count}:{tap.digest}" for tap in self.taps)])

    def counts_in(self, stored: str) -> list[int] | None:
        """How many items each tap gave, if that fingerprint is of the same steps."""
        first, *taps = stored.partition(" ")[0].split("/")
        return [int(tap.partition(":")[0]) for tap in taps] if first == self.steps else None


class Recipes:
    """Describes each step of an action at most once."""

    def __init__(self, session: Session | None) -> None:
        self.taps: dict[steps.Step, Tap] = {}
        self._session = session
        self._digests: dict[steps.Step, bytes | None] = {}
        self._doubts: dict[steps.Step, str] = {}
        self._paths: dict[steps.Step, list[str]] = {}

    def of(self, cache: steps.Cache) -> Recipe:
        recipe = Recipe()
        for step in steps.in_order(cache.inputs):
            digest = self._digest(step)
            recipe.doubt = recipe.doubt or self._doubts.get(step)
            recipe.taps += [self.taps[step]] if step in self.taps else []
            recipe.upstream += [step] if isinstance(step, steps.Cache) else self._paths.get(step, [])
        recipe.steps = digest.hex()[:32] if digest else None
        recipe.doubt = "it is to be refreshed" if cache.refresh else recipe.doubt
        return recipe

    def _digest(self, step: steps.Step) -> bytes | None:
        if step not in self._digests:
            inputs = [self._digests[source] for source in step.inputs]
            try:
                self._digests[step] = None if None in inputs else fingerprint((self._describe(step), inputs))
            except NoFingerprint as refusal:
                self._digests[step] = None
                self._doubts[step] = f"{step.name} has no fingerprint: {refusal}"
        return self._digests[step]

    def _describe(self, step: steps.Step) -> object:
        if isinstance(step, steps.Cache):
            self._doubts.update({step: "a cache before it is to be refreshed"} if step.refresh else {})
            return step.verb
        if isinstance(step, steps.Text):
            node = step.node(sessions.choose(self._session))
            return step.verb, self._describe_relation(step, node.engine, node.relation)
        if isinstance(step, steps.Frame):
            return step.verb, self._describe_relation(step, step.frame._engine, step.frame._relation)
        if isinstance(step, steps.Items):
            if type(step.items) in (list, tuple, range):
                return step.items
            self.taps[step] = Tap(step)
            return step.verb
        if not step.inputs:
            raise NoFingerprint("nothing is known of its items")
        held = {name: value for name, value in vars(step).items() if name not in _INCIDENTAL and name[0] != "_"}
        context = decimal.getcontext()
        return type(step).__name__, held, context.prec, context.rounding

    def _describe_relation(self, step: steps.Step, engine: Any, relation: object) -> str:
        digest: str | None
        digest, doubt, upstream = engine.find_recipe(relation)
        if digest is None:
            raise NoFingerprint(doubt)
        self._doubts.update({step: doubt} if doubt else {})
        self._paths[step] = [path for path, _ in upstream]
        return digest
