"""Keeps in a term all that CPython would evaluate and that can raise, even where its value is unused.

Order does not matter: whichever part raises, CPython runs the function again and raises its own exception.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from nohassle.mapreduce.reading.nodes import Graph, Node

    # The conditions that lead to a place in the code, in the order in which they may be evaluated.
    Guards = tuple[tuple[Node, bool], ...]
    Effect = tuple[Guards, Node]


class _Evaluated:
    """The nodes that are sure to be evaluated when some guards hold."""

    def __init__(self, graph: Graph, guards: Guards) -> None:
        self._graph, self._facts = graph, dict(guards)
        self._roots_seen = 0
        self.nodes: set[Node] = set()

    def catch_up(self, roots: list[Node]) -> None:
        waiting, self._roots_seen = roots[self._roots_seen :], len(roots)
        while waiting:
            node = waiting.pop()
            if node in self.nodes or node.kind == "lambda":
                continue
            self.nodes.add(node)
            if node.calls("py.if"):
                condition, yes, no = node.operands
                taken = self._graph.decide(condition, self._facts)
                waiting += [condition] if taken is None else [condition, yes if taken else no]
            else:
                waiting += node.operands


def _guarded(graph: Graph, guards: Guards, node: Node) -> Node:
    if guards:
        node = graph.call("then", node, graph.false)
    for condition, holds in reversed(guards):
        node = graph.choose(condition, *((node, graph.true) if holds else (graph.true, node)))
    return node


def keep(graph: Graph, effects: Sequence[Effect], value: Node, used: Node | None = None) -> Node:
    """`value`, after those of the effects that evaluating `used`, by default the value itself, would miss."""
    roots = [used or value]
    evaluated: dict[Guards, _Evaluated] = {}
    # The later ones go first, since they are made of the earlier ones.
    for guards, node in reversed(effects):
        if guards not in evaluated:
            evaluated[guards] = _Evaluated(graph, guards)
        evaluated[guards].catch_up(roots)
        if node not in evaluated[guards].nodes:
            roots.append(_guarded(graph, guards, node))
            value = graph.call("then", roots[-1], value)
    return value
