"""allow_parallel: a function that runs on forked processes, with its results in input order.

A child inherits the function, so only items and results are pickled. It has one chunk of items at a time, and is sent
the next only when it has answered in full, so neither side can wait for the other while that waits too. A child whose
chunk takes too long hands back the items that it has not begun, for others to share. Closing the iterator ends the
children.
"""

from __future__ import annotations

import collections
import contextlib
import gc
import itertools
import os
import pickle
import select
import signal
import socket
import sys
import time

import _nohassle

from nohassle.errors import error as condition_error
from nohassle.mapreduce.hosted_pickles import dumps
from nohassle.notes import blame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable, Iterator
    from typing import Any, NoReturn

    Step = Callable[[Iterable[Any]], Iterator[Any]]
    # Pickled items, and their count.
    Batch = tuple[bytes, int]

# Each chunk costs a round trip, while the last keeps the other children waiting: so they grow with the age of the run.
_FEWEST_CHUNK_SECONDS, _MOST_CHUNK_SECONDS = 0.01, 0.1
_CHUNK_SHARE_OF_RUN = 1 / 40
_OVERRUN = 2
_MESSAGE_BYTES = 4 << 20
_CHUNKS_AHEAD_PER_CHILD = 4
_HEADER_BYTES = 8
# A process that a child started may keep its socket open after it has died.
_PATIENCE_SECONDS = 0.25


def _take(items: Iterator[Any], name: str) -> tuple[bytes, int, bool, BaseException | None]:
    """Pickles a message's worth of items. Also gives their count, whether they are the last, and any exception."""
    portion = _nohassle.Portion(items, _MESSAGE_BYTES)
    taken: list[Any] = []
    failure: BaseException | None = None
    try:
        taken.extend(portion)
    except Exception as error:
        failure = error
    try:
        return dumps(taken), len(taken), portion.is_last(), failure
    except Exception:
        for count, item in enumerate(taken):
            try:
                dumps(item)
            except Exception as error:
                blame(error, f"pickling for the processes of {name}", item)
                return dumps(taken[:count]), count, False, error
        raise


def _flush_output() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


class _Channel:
    """Messages over a socket. Raises EOFError once the other end is gone."""

    def __init__(self, end: socket.socket, is_peer_alive: Callable[[], bool]) -> None:
        self.socket = end
        self._is_peer_alive = is_peer_alive
        end.setblocking(False)

    def _transfer(self, move: Callable[[memoryview], int], event: int, buffer: bytes | bytearray) -> None:
        rest = memoryview(buffer)
        while rest:
            try:
                count = move(rest)
            except BlockingIOError:
                poll = select.poll()
                poll.register(self.socket, event)
                if poll.poll(_PATIENCE_SECONDS * 1000) or self._is_peer_alive():
                    continue
                count = 0
            except ConnectionError:
                count = 0
            if count == 0:
                raise EOFError
            rest = rest[count:]

    def send(self, message: bytes) -> None:
        framed = len(message).to_bytes(_HEADER_BYTES) + message
        self._transfer(lambda rest: self.socket.send(rest, socket.MSG_NOSIGNAL), select.POLLOUT, framed)

    def receive(self) -> bytearray:
        header = bytearray(_HEADER_BYTES)
        self._transfer(self.socket.recv_into, select.POLLIN, header)
        message = bytearray(int.from_bytes(header))
        self._transfer(self.socket.recv_into, select.POLLIN, message)
        return message


def _pack(failure: Any, step: Step, name: str) -> bytes:
    from nohassle import failures, shipping

    return failures.pack(failure, shipping.Function(name, step, False), dumps)


def _unpack(packed: bytes) -> BaseException:
    from nohassle import failures

    return failures.restore(packed)


def _within(seconds: float, items: list[Any], handed_back: list[Batch]) -> Iterator[Any]:
    """The first item, and those that are asked for in time. The rest are handed back, in halves."""
    deadline = time.monotonic() + seconds
    rest = iter(items)
    for item in rest:
        yield item
        if time.monotonic() > deadline:
            break
    late = list(rest)
    middle = len(late) // 2
    try:
        handed_back += [(dumps(half), len(half)) for half in (late[:middle], late[middle:]) if half]
    except Exception:
        # What came out of a pickle need not go into one.
        yield from late


def _answer(channel: _Channel, step: Step, name: str) -> None:
    """Answers one chunk with messages of (pickled results, seconds if they are the last, batches that are handed back,
    packed exception)."""
    chunk, allowed_seconds = pickle.loads(channel.receive())
    started = time.monotonic()
    handed_back: list[Batch] = []
    results = None
    while True:
        try:
            results = results or step(_within(allowed_seconds, pickle.loads(chunk), handed_back))
            data, _, is_last, failure = _take(results, name)
        except BaseException as error:
            data, is_last, failure = dumps([]), True, error
        _flush_output()
        seconds = time.monotonic() - started if is_last or failure is not None else None
        packed = None if failure is None else _pack(failure, step, name)
        channel.send(dumps((data, seconds, handed_back if is_last else [], packed)))
        if seconds is not None:
            return


def _serve(end: socket.socket, step: Step, name: str) -> NoReturn:
    try:
        # The parent's garbage is not ours to finalise, and a pass over its objects would copy their pages.
        gc.freeze()
        channel = _Channel(end, lambda: True)
        while True:
            _answer(channel, step, name)
    finally:
        os._exit(1)


class _Child:
    def __init__(self, step: Step, name: str) -> None:
        self._name = name
        self._parent = os.getpid()
        self._fate: str | None = None
        ours, theirs = socket.socketpair()
        self._channel = _Channel(ours, self.is_alive)
        with theirs:
            _flush_output()
            self._pid = _nohassle.fork_child()
            if self._pid == 0:
                _serve(theirs, step, name)

    def fileno(self) -> int:
        return self._channel.socket.fileno()

    def _reap(self, options: int) -> None:
        try:
            pid, status = os.waitpid(self._pid, options)
        except ChildProcessError:
            self._fate = "ended"
            return
        if pid:
            code = os.waitstatus_to_exitcode(status)
            self._fate = f"exited with status {code}" if code >= 0 else f"died ({signal.strsignal(-code)})"

    def is_alive(self) -> bool:
        if self._fate is None:
            self._reap(os.WNOHANG)
        return self._fate is None

    def end(self) -> None:
        if os.getpid() == self._parent and self.is_alive():
            os.kill(self._pid, signal.SIGKILL)
            self._reap(0)
        self._channel.socket.close()

    def send(self, chunk: bytes, allowed_seconds: float) -> None:
        """If the child is dead, `receive` says so."""
        with contextlib.suppress(EOFError):
            self._channel.send(dumps((chunk, allowed_seconds)))

    def receive(self) -> tuple[bytes | None, float | None, list[Batch], BaseException | None]:
        try:
            data, seconds, handed_back, packed = pickle.loads(self._channel.receive())
        except EOFError:
            self.end()
            return None, 0, [], condition_error("WORKER_LOST", f"a process that ran {self._name} {self._fate}")
        return data, seconds, handed_back, _unpack(packed) if packed else None


class _Chunk:
    """Items that wait for a child, and then the part of its answer that has not been handed on."""

    def __init__(self, items: bytes, count: int) -> None:
        self.unsent: bytes | None = items
        self.child: _Child | None = None
        self.count = count
        self.results: bytes | None = None
        self.failure: BaseException | None = None


class _Pool:
    def __init__(self, items: Iterator[Any], step: Step, name: str, n_workers: int, chunk_size: int) -> None:
        self._items = items
        self._step = step
        self._name = name
        self._n_workers = n_workers
        self._most_items = chunk_size
        self._chunk_items = 1
        self._started = time.monotonic()
        self._children: list[_Child] = []
        self._idle: collections.deque[_Child] = collections.deque()
        self._chunks: collections.deque[_Chunk] = collections.deque()
        self._wants_items = True
        self._source_failure: BaseException | None = None

    def end(self) -> None:
        for child in self._children:
            child.end()

    def _chunk_seconds(self) -> float:
        share = (time.monotonic() - self._started) * _CHUNK_SHARE_OF_RUN
        return min(max(share, _FEWEST_CHUNK_SECONDS), _MOST_CHUNK_SECONDS)

    def _resize(self, count: int, seconds: float, most: int) -> None:
        """Chunks start at one item, so that a few slow ones are spread, and grow while they are quick."""
        self._chunk_items = max(1, min(int(count * self._chunk_seconds() / max(seconds, 1e-6)), most, self._most_items))

    def _read_chunk(self) -> None:
        started, wanted = time.monotonic(), self._chunk_items
        data, count, is_whole, self._source_failure = _take(itertools.islice(self._items, wanted), self._name)
        self._wants_items = self._source_failure is None and not (is_whole and count < wanted)
        if count == 0:
            return
        self._resize(count, time.monotonic() - started, wanted)
        while len(self._children) < self._n_workers:
            self._children.append(_Child(self._step, self._name))
            self._idle.append(self._children[-1])
        self._chunks.append(_Chunk(data, count))

    def _send_chunks(self) -> None:
        """Earliest first, so that the chunk whose results are needed next never lacks a child."""
        for place in range(_CHUNKS_AHEAD_PER_CHILD * self._n_workers):
            if self._children and not self._idle:
                return
            if place == len(self._chunks) and self._wants_items:
                self._read_chunk()
            if place == len(self._chunks) or (chunk := self._chunks[place]).failure is not None:
                return
            if chunk.unsent is not None:
                chunk.child = self._idle.popleft()
                chunk.child.send(chunk.unsent, _OVERRUN * self._chunk_seconds())
                chunk.unsent = None

    def _finish(self, chunk: _Chunk, seconds: float, handed_back: list[Batch]) -> None:
        chunk.child = None
        for place, (items, count) in enumerate(handed_back, self._chunks.index(chunk) + 1):
            self._chunks.insert(place, _Chunk(items, count))
            chunk.count -= count
        self._resize(chunk.count, seconds, max(2 * chunk.count, self._chunk_items))

    def _receive(self, wait_seconds: float) -> None:
        """Takes a message for each chunk that has none waiting, so that no answer piles up."""
        awaited = [(chunk, chunk.child) for chunk in self._chunks if chunk.child and chunk.results is None]
        poll = select.poll()
        for _, child in awaited:
            poll.register(child, select.POLLIN)
        ready = dict(poll.poll(wait_seconds * 1000))
        for chunk, child in awaited:
            if child.fileno() not in ready and (not wait_seconds or ready or child.is_alive()):
                continue
            chunk.results, seconds, handed_back, chunk.failure = child.receive()
            if chunk.failure is not None:
                self._wants_items, chunk.child = False, None
            elif seconds is not None:
                self._idle.append(child)
                self._finish(chunk, seconds, handed_back)

    def results(self) -> Iterator[list[Any]]:
        self._send_chunks()
        while self._chunks:
            first = self._chunks[0]
            self._receive(_PATIENCE_SECONDS if first.child and first.results is None else 0)
            self._send_chunks()
            if first.results is not None:
                data, first.results = first.results, None
                yield pickle.loads(data)
            if first.failure is not None:
                raise first.failure
            if first.child is None and first.unsent is None:
                self._chunks.popleft()
                self._send_chunks()
        if self._source_failure is not None:
            raise self._source_failure


def _run(items: Iterable[Any], step: Step, name: str, n_workers: int, chunk_size: int) -> Generator[Any, None, None]:
    pool = _Pool(iter(items), step, name, max(n_workers, 1), chunk_size)
    try:
        yield from itertools.chain.from_iterable(pool.results())
    finally:
        pool.end()


def map_items(
    items: Iterable[Any], function: Callable[[Any], Any], name: str, n_workers: int, chunk_size: int
) -> Generator[Any, None, None]:
    return _run(items, lambda chunk: _nohassle.Step(chunk, "map", function, name), name, n_workers, chunk_size)


def flat_map_items(
    items: Iterable[Any], function: Callable[[Any], Any], name: str, n_workers: int, chunk_size: int
) -> Generator[Any, None, None]:
    return _run(items, lambda chunk: _nohassle.Step(chunk, "flat_map", function, name), name, n_workers, chunk_size)
