"""How hosted operators hold more than fits in memory: as runs of pickled blocks in a scratch file."""

from __future__ import annotations

import bisect
import itertools
import pickle

from _nohassle import Portion, Scratch

from nohassle.mapreduce import hosted_identities
from nohassle.mapreduce.hosted_keys import are_plain
from nohassle.mapreduce.hosted_pickles import dumps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator
    from typing import Any

    Getter = Callable[[Any], Any]
    # Its number in the file, or its items if they could not go there.
    Block = int | list[Any]

_FEWEST_MERGED_RUNS, _MOST_MERGED_RUNS = 4, 64
_WORTHWHILE_BLOCK_BYTES = 64 << 10
_MOST_BLOCK_BYTES = 1 << 20
_MOST_STORED_BYTES = 1 << 30


class _Store:
    """Blocks of items. One stays in memory if its copy would not do: if it cannot be pickled, or if what `key_of`
    finds in an item would no longer equal itself."""

    def __init__(self, key_of: Getter | None = None) -> None:
        self._file = Scratch()
        self._key_of = key_of
        self._classes: set[type] = set()
        self.largest_bytes = 0

    def _faithful_pickle(self, items: list[Any]) -> bytes | None:
        try:
            data = dumps(items, self._classes)
            if are_plain(items):
                return data
            copies = pickle.loads(data)
            if self._key_of and list(map(self._key_of, copies)) != list(map(self._key_of, items)):
                return None
            if any(map(hosted_identities.matters, self._classes)):
                data = dumps(items, keeps_identity=True)
        except Exception:
            return None
        return data

    def put(self, items: list[Any]) -> Block:
        data = self._faithful_pickle(items)
        if data is None or len(data) > _MOST_STORED_BYTES:
            return items
        self.largest_bytes = max(self.largest_bytes, len(data))
        return self._file.append(data)

    def get(self, block: Block) -> list[Any]:
        items: list[Any] = pickle.loads(self._file.read(block)) if isinstance(block, int) else block
        return items

    def put_run(self, items: Iterable[Any], block_bytes: int) -> Iterator[list[Any]]:
        """Stores all the items now, and gives an iterator over their blocks."""
        items = iter(items)
        blocks = iter(lambda: list(Portion(items, block_bytes)), [])
        return map(self.get, list(map(self.put, blocks)))


def emptying(items: list[Any]) -> Iterator[Any]:
    """Moves the items out. Sorted ones lie all over memory, and iterating and then freeing the list would visit each
    twice, to count its references."""
    items.reverse()
    return itertools.starmap(items.pop, itertools.repeat((), len(items)))


def _merge(runs: list[Iterator[list[Any]]], order: Getter | None, descending: bool) -> Iterator[list[Any]]:
    """Merges runs of sorted blocks, with ties going to the earlier run. It compares only with `<`, as sorting does.

    Each round takes the block that ends first and, from the other runs, all that belongs before its end.
    """
    key_of = order or (lambda item: item)
    heads = [(block, run) for run in runs for block in itertools.islice(run, 1)]

    def count_before(block: list[Any], bound: Any, takes_ties: bool) -> int:
        def is_after(item: Any) -> bool:
            is_less = key_of(item) < bound if takes_ties == descending else bound < key_of(item)
            return bool(is_less) == takes_ties

        return bisect.bisect_left(block, True, key=is_after)

    while heads:
        ends = [key_of(block[-1]) for block, _ in heads]
        first = sorted(range(len(heads)), key=ends.__getitem__, reverse=descending)[0]
        merged: list[Any] = []
        for position, (block, run) in enumerate(heads):
            count = len(block) if position == first else count_before(block, ends[first], position < first)
            merged += block[:count]
            del block[:count]
            if not block:
                block += next(run, ())
        heads = [head for head in heads if head[0]]
        merged.sort(key=order, reverse=descending)
        yield merged


def sorted_blocks(
    items: Iterable[Any], order: Getter | None, descending: bool, key_of: Getter, memory: int
) -> Iterator[list[Any]]:
    """A stable sort, as a series of lists. `order` may be called many times on an item; `key_of` is as in _Store."""
    items = iter(items)
    # A merge holds a block of each run, and as much again that it has merged.
    block_bytes = max(memory // (2 * _MOST_MERGED_RUNS), _WORTHWHILE_BLOCK_BYTES)
    block_bytes = min(block_bytes, memory // (2 * _FEWEST_MERGED_RUNS), _MOST_BLOCK_BYTES)
    store = _Store(key_of)
    runs: list[Iterator[list[Any]]] = []
    while True:
        portion = Portion(items, memory)
        run = sorted(portion, key=order, reverse=descending)
        if portion.is_last() and not runs:
            yield run
            return
        runs.append(store.put_run(run, block_bytes))
        del run
        if portion.is_last():
            break
    width = max(memory // (2 * max(block_bytes, store.largest_bytes, 1)), _FEWEST_MERGED_RUNS)
    width = min(width, _MOST_MERGED_RUNS)
    while len(runs) > width:
        store = _Store(key_of)
        merges = (_merge(runs[at : at + width], order, descending) for at in range(0, len(runs), width))
        runs = [store.put_run(itertools.chain.from_iterable(merge), block_bytes) for merge in merges]
    yield from _merge(runs, order, descending)


class Spool:
    """A stream that can be iterated any number of times, also in turns, while its source is read once and lazily.

    If the source raises, every reader that gets that far raises the same exception.
    """

    def __init__(self, items: Iterable[Any], memory: int) -> None:
        self._source = iter(items)
        self._block_bytes = min(memory // 4, _MOST_BLOCK_BYTES)
        self._room_bytes = memory - 2 * self._block_bytes
        self._store = _Store()
        self._blocks: list[Block] = []
        self._open: list[Any] = []
        self._portion = Portion(self._source, self._block_bytes)
        self._error: BaseException | None = None

    def _close_block(self) -> None:
        self._room_bytes -= self._block_bytes
        self._blocks.append(self._open if self._room_bytes > 0 else self._store.put(self._open))
        self._open = []
        self._portion = Portion(self._source, self._block_bytes)

    def _lead(self, block: list[Any]) -> Generator[Any, None, int]:
        """Reads into the open block until that is full or another reader has moved on. Returns how far it got."""
        if self._error:
            raise self._error
        portion, done = self._portion, len(block)
        try:
            for item in portion:
                block.append(item)
                done += 1
                yield item
                if len(block) > done or portion is not self._portion:
                    return done
            if not portion.is_last():
                self._close_block()
        except GeneratorExit:
            raise
        except BaseException as error:
            self._error = error
            raise
        return done

    def __iter__(self) -> Iterator[Any]:
        for number in itertools.count():
            if number < len(self._blocks):
                yield from self._store.get(self._blocks[number])
                continue
            block, done = self._open, 0
            while done < len(block) or block is self._open:
                if done < len(block):
                    waiting = block[done:]
                    done += len(waiting)
                    yield from waiting
                elif self._portion.is_last():
                    return
                else:
                    done = yield from self._lead(block)


def stored(items: Iterator[Any], memory: int) -> Iterable[Any]:
    """Reads all the items now, to be iterated any number of times."""
    portion = Portion(items, memory // 2)
    first = list(portion)
    if portion.is_last():
        return first
    spool = Spool(itertools.chain(iter(first), items), memory // 2)
    del first
    for _ in spool:
        pass
    return spool
