"""Relations that remember what was made from them.

An engine keeps every relation until it closes, while a pipeline is planned anew for each action. Asking a relation for
the same step again gives the earlier one, and those that hold an action's rows are lent. So repeated actions add
nothing.
"""

from __future__ import annotations

from contextlib import suppress

from nohassle.errors import PySparkException
from nohassle.mapreduce.reading import NotCompiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Sequence

    from _nohassle import Description, Engine, Relation, Rows

    from nohassle.sql.session import Session
    from nohassle.sql.terms import Term

# For how long a node may be remembered. One that holds rows must not outlast its owner.
FOR_THE_SESSION, FOR_THE_SOURCE = range(2)
_MOST_REMEMBERED = 256

# What CPython would not cure. Any other failure may be that of compiled code, or a limit of the engine.
_SURROUNDINGS = (
    "CACHE_ CANCELLED CANNOT_LOAD CANNOT_SHIP COMMIT_ CONNECTION_ CORRUPT_ DISK_FULL FILE_ INSUFFICIENT_PERMISSIONS "
    "INVALID_OPTION INVALID_URL IO_ERROR MALFORMED_RECORD MALFORMED_TEXT NO_WAREHOUSE NO_WORKERS PATH_ PERMISSION_ "
    "SESSION_ TABLE_ VERSION_ WAREHOUSE_CONNECTION_ WAREHOUSE_LOGIN_ WAREHOUSE_UNREACHABLE WORKER_"
)


def cpython_may_cure(failure: PySparkException) -> bool:
    return not (failure.getCondition() or "").startswith(tuple(_SURROUNDINGS.split()))


def spelling(items: Iterable[Term]) -> Hashable:
    """Equal for terms that mean the same. A part that is shared is spelt once."""
    numbers: dict[Term, int] = {}
    parts: list[Hashable] = []

    def number(term: Term) -> int:
        if term not in numbers:
            args = tuple(map(number, term.args))
            detail = term.detail
            if term.kind == "literal":
                detail = (detail[0].schema(), repr(detail[0].records()))
            numbers[term] = len(parts)
            parts.append((term.kind, term.names, detail, args))
        return numbers[term]

    return tuple(map(number, items)), tuple(parts)


def _remember(known: dict[Hashable, Node | str], key: Hashable, made: Node | str) -> None:
    if len(known) >= _MOST_REMEMBERED:
        known.pop(next(iter(known)), None)
    known[key] = made


class Node:
    """A relation. Making one that the engine refuses raises NotCompiled."""

    made = 0  # By this process.

    def __init__(self, engine: Engine, relation: Relation, lifetime: int) -> None:
        Node.made += 1
        self.engine = engine
        self.relation = relation
        self.lifetime = lifetime
        self.idle_caches: list[Node] = []
        self._known: dict[Hashable, Node | str] = {}
        self._trace: list[tuple[Description, bool, list[int]]] | None = None

    @staticmethod
    def source(
        session: Session,
        identity: Hashable,
        kind: str,
        items: Sequence[Term] = (),
        names: tuple[str, ...] = (),
        detail: tuple[object, ...] = (),
    ) -> Node:
        """A relation with no input. The session remembers it by its identity."""
        known = vars(session).setdefault("_pipeline_sources", {})
        node: Node | None = known.get(identity)
        if node is None:
            relation = session._engine.make_relation(kind, (), tuple(items), (), names, detail)
            node = Node(session._engine, relation, FOR_THE_SESSION)
            _remember(known, identity, node)
        return node

    def then(
        self,
        kind: str,
        items: Sequence[Term] = (),
        keys: Sequence[Term] = (),
        detail: tuple[Hashable, ...] = (),
        other: Node | None = None,
    ) -> Node:
        """The arguments are those of Engine.make_relation."""
        inputs = (self, other) if other else (self,)
        owner = max(inputs, key=lambda node: node.lifetime)
        relations = tuple(node.relation for node in inputs)
        key = (kind, relations, len(items), spelling([*items, *keys]), detail)
        made = owner._known.get(key)
        if made is None:
            try:
                relation = self.engine.make_relation(kind, relations, tuple(items), tuple(keys), (), detail)
                made = Node(self.engine, relation, owner.lifetime)
            except PySparkException as refusal:
                if not cpython_may_cure(refusal):
                    raise
                made = str(refusal.args[0])
            _remember(owner._known, key, made)
        if isinstance(made, str):
            raise NotCompiled(made)
        return made

    @property
    def trace(self) -> list[tuple[Description, bool, list[int]]]:
        """As Engine.trace_columns gives it."""
        if self._trace is None:
            self._trace = self.engine.trace_columns(self.relation)
        return self._trace


class Loans:
    """The relations that hold rows for one action. When this goes they are emptied, for later actions to use."""

    def __init__(self) -> None:
        self._lent: list[tuple[Node, list[Node], Callable[[Relation], None]]] = []
        self._kept: dict[Node, Node] = {}

    def rows(self, session: Session, rows: Rows) -> Node:
        engine = session._engine
        idle = vars(session).setdefault("_pipeline_lists", {}).setdefault(rows.schema(), [])
        node = _reuse(idle) or Node(engine, engine.make_relation("rows", (), (), (), (), (rows,)), FOR_THE_SESSION)
        self._lent.append((node, idle, engine.substitute))
        engine.substitute(node.relation, rows)
        return node

    def kept(self, source: Node) -> Node:
        """Its rows, computed by the first job that needs them."""
        if source not in self._kept:
            engine = source.engine
            node = _reuse(source.idle_caches) or Node(
                engine, engine.make_relation("cache", (source.relation,), (), (), (), ()), source.lifetime
            )
            self._lent.append((node, source.idle_caches, engine.empty_cache))
            engine.empty_cache(node.relation)
            self._kept[source] = node
        return self._kept[source]

    def __del__(self) -> None:
        """A session that is busy or stopped cannot empty them now, but they are never lent with their old rows."""
        for node, idle, empty in reversed(self._lent):
            with suppress(PySparkException):
                empty(node.relation)
            idle.append(node)


def _reuse(idle: list[Node]) -> Node | None:
    try:
        return idle.pop()
    except IndexError:
        return None
