"""Runs the functions that tasks ask for, in the job's own interpreter or in a worker's child.

common/functions/guest.h has the requests and their answers.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from collections import deque

import _nohassle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import TextIO

    from _nohassle import Channel, Rows

    from nohassle.shipping import Function


class _TaskEnded(BaseException):
    """Unwinds the transforms that wait for the input of a task that has failed."""


class _Stream:
    """One transform of one partition."""

    def __init__(self, server: _Server, function: Function, partition: int) -> None:
        self._server = server
        self._thread = get_ident()
        self._input_is_over = False
        self._output = self._run(function, partition)

    def _run(self, function: Function, partition: int) -> Iterator[Rows]:
        yield from function.body(partition, self)

    def __iter__(self) -> _Stream:
        return self

    def __next__(self) -> Rows:
        """The next batch of its input."""
        if not self._input_is_over:
            if get_ident() != self._thread:
                raise RuntimeError("only the thread that runs a function can read its input")
            self._server.reply("hungry")
            rows = self._server.serve()
            if rows is not None:
                return rows
            self._input_is_over = True
        raise StopIteration

    def advance(self) -> Rows | None:
        return next(self._output, None)

    def close(self) -> None:
        self._input_is_over = True
        self._output.close()  # type: ignore[attr-defined]


class _Server:
    def __init__(
        self, channel: Channel, functions: Mapping[int, Function], report: Callable[[Exception, Function], bytes]
    ) -> None:
        self._channel = channel
        self._functions = functions
        self._report = report
        self._streams: dict[int, _Stream] = {}

    def reply(self, verb: str, *load: Rows | bytes) -> None:
        self._channel.reply(verb, *load)

    def serve(self) -> Rows | None:
        """Answers requests until one feeds the transform that is hungry, and gives its rows."""
        while request := self._channel.receive():
            verb, number, stream, partition, load = request
            if verb == "feed":
                return None if isinstance(load, bytes) else load
            function = self._functions[number]
            try:
                if verb == "call":
                    self.reply("rows", function.body(load))
                else:
                    self._step(verb, function, stream, partition)
            except Exception as error:
                self.reply("failed", self._report(error, function))
        raise _TaskEnded

    def _step(self, verb: str, function: Function, number: int, partition: int) -> None:
        if verb == "start":
            self._streams[number] = _Stream(self, function, partition)
        rows = None if verb == "stop" else self._streams[number].advance()
        if rows is None:
            self._streams.pop(number).close()
            self.reply("done")
        else:
            self.reply("rows", rows)

    def run(self) -> None:
        try:
            self.serve()
        except _TaskEnded:
            pass
        finally:
            self._streams.clear()


def serve_task(channel: Channel, functions: Mapping[int, Function]) -> None:
    """For a task of a worker in this process."""
    from nohassle import failures

    _Server(channel, functions, failures.keep).run()


_KEPT_WRITES, _KEPT_LINE_LENGTH = 400, 400
_printed: deque[str] = deque(maxlen=_KEPT_WRITES)


class _Tee:
    """A standard stream whose latest lines reach the job's log too."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        count = self._stream.write(text)
        _printed.append(text)
        return count

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def _take_printed() -> bytes:
    writes = [_printed.popleft() for _ in range(len(_printed))]
    lines = "".join(writes).splitlines()
    if len(writes) == _KEPT_WRITES:
        lines[:1] = ["..."]  # Its start may be gone, and with that the sign of a password.
    kept = "".join(line[:_KEPT_LINE_LENGTH] + "\n" for line in lines[-_KEPT_WRITES:])
    return kept.replace("\0", "?").encode(errors="replace")


def _pack_failure(error: Exception, function: Function) -> bytes:
    import traceback

    from nohassle import failures

    frames = error.__traceback__ and error.__traceback__.tb_next
    _printed.append("".join(traceback.format_exception(type(error), error, frames)))
    return failures.pack(error, function)


class _ChildServer(_Server):
    def reply(self, verb: str, *load: Rows | bytes) -> None:
        """After any answer the process may be killed, so what was printed goes out first."""
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        if _printed:
            super().reply("printed", _take_printed())
        super().reply(verb, *load)


def serve_worker() -> None:
    """For all the tasks that a worker gives this process, which is its child."""
    from nohassle import packing

    channel = _nohassle.join_worker()
    # A pipeline or session within a function runs in this process.
    for variable in ("NH_WORKERS", "NH_COORDINATOR"):
        os.environ.pop(variable, None)
    if sys.__stdout__:
        sys.__stdout__.reconfigure(line_buffering=True)
    sys.stdout, sys.stderr = (stream and _Tee(stream) for stream in (sys.stdout, sys.stderr))
    request = channel.receive()
    if request and isinstance(request[-1], bytes):
        _ChildServer(channel, packing.unpack_job(request[-1]), _pack_failure).run()
