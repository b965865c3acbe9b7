"""Items as pickles in rows, and what the Python children of workers do with them.

A box is a pickled list of items, or else an exception, which stands where it was raised: so one that the consumer never
reaches is never seen, as in a plain loop.
"""

from __future__ import annotations

import itertools
import pickle

import _nohassle

from nohassle import failures, pickling
from nohassle.mapreduce import hosted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Literal

    from _nohassle import Rows

    # A function of an iterable, and its further arguments.
    Stage = tuple[Callable[..., Iterable[Any]], tuple[Any, ...]]
    Encoded = list[tuple[bytes, int]]

SCHEMA = ("struct", (("box", "binary", False), ("bucket", "bigint", False)))
_BUCKETS = 256
# How many bytes of items go in one box, and in the boxes of all the buckets.
_BOX_BYTES, _BUCKETS_BYTES = 1 << 20, 16 << 20


def pack(items: list[Any]) -> bytes:
    try:
        return pickling.dumps(items)
    except Exception as error:
        error.add_note("with worker processes, the items that pass between processes must be picklable")
        raise


def unpack(box: bytes) -> list[Any]:
    content: list[Any] | bytes = pickle.loads(box)
    if isinstance(content, bytes):
        raise failures.restore(content)
    return content


def items_of(boxes: Iterable[bytes]) -> Iterator[Any]:
    return itertools.chain.from_iterable(map(unpack, boxes))


def count(items: Iterable[Any]) -> Iterator[int]:
    yield sum(1 for _ in items)


def ungroup(groups: Iterable[tuple[Any, list[Any]]]) -> Iterator[tuple[Any, Any]]:
    return itertools.chain.from_iterable(zip(itertools.repeat(key), values) for key, values in groups)


def _as_rows(items: Iterable[Any], encode: Callable[[list[Any]], Encoded], most_bytes: int) -> Iterator[Rows]:
    """What came before an exception is handed on before it."""
    items = iter(items)
    while True:
        portion = _nohassle.Portion(items, most_bytes)
        taken: list[Any] = []
        try:
            taken.extend(portion)
        except Exception:
            yield _nohassle.load_rows(encode(taken), SCHEMA, False)
            raise
        yield _nohassle.load_rows(encode(taken), SCHEMA, False)
        if portion.is_last():
            return


class Work:
    """The body of a transform: it reads items, passes them through stages, and boxes them."""

    def __init__(self, stages: Sequence[Stage], layout: Literal["value", "tuple", "row"] | None = None) -> None:
        self.stages = stages
        self.layout = layout  # Of its input's items, or None if they are in boxes.
        self.pieces: list[list[bytes]] | None = None  # If given, each partition's boxes, in place of its rows.
        self.grouping: tuple[str, int] | None = None  # The name and memory of a step that wants pairs by key.

    def forget(self) -> None:
        """Its jobs have started, and the engine would keep what it holds until the session ends."""
        self.stages, self.pieces = (), None

    def _items(self, partition: int, batches: Iterator[Rows]) -> Iterable[Any]:
        items: Iterable[Any]
        if self.pieces is not None:
            items = items_of(self.pieces[partition])
        else:
            items = hosted.unload(batches, self.layout) if self.layout else items_of(hosted.unload(batches))
        for function, arguments in self.stages:
            items = function(items, *arguments)
        return items

    def _in_buckets(self, pairs: list[Any]) -> Encoded:
        assert self.grouping
        buckets: dict[int, list[Any]] = {}
        for group in hosted.group_by_key(pairs, *self.grouping):
            buckets.setdefault(hosted.stable_hash(group[0]) % _BUCKETS, []).append(group)
        return [(pack(groups), bucket) for bucket, groups in buckets.items()]

    def __call__(self, partition: int, batches: Iterator[Rows]) -> Iterator[Rows]:
        """Exceptions all go to one bucket, where they meet in input order."""
        items = self._items(partition, batches)
        try:
            if self.grouping:
                yield from _as_rows(items, self._in_buckets, _BUCKETS_BYTES)
            else:
                yield from _as_rows(items, lambda taken: [(pack(taken), 0)], _BOX_BYTES)
        except Exception as error:
            yield _nohassle.load_rows([(pickle.dumps(failures.pack(error)), 0)], SCHEMA, False)
