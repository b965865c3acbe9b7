"""The line that `display_progress` keeps on standard error. Where that is no terminal, only its last state is shown."""

from __future__ import annotations

import sys
import time

import _nohassle

from nohassle.mapreduce.steps import in_order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Self, TypeVar

    from nohassle.mapreduce.steps import Step

    Result = TypeVar("Result")

_REDRAW_SECONDS = 0.1


class Meter:
    """For the engine's job that computes these steps. It shows nothing unless one of their sources asks for it."""

    def __init__(self, outputs: Sequence[Step]) -> None:
        steps = in_order(outputs)
        sources = [step.name for step in steps if step.shows_progress]
        self._label = ", ".join([step.stage_name for step in steps if step.stage_name] or sources) if sources else ""
        self._is_live = bool(sources) and sys.stderr.isatty()
        self._started = self._drawn = time.monotonic()
        self._fraction = 0.0
        self._count = 0

    @property
    def is_shown(self) -> bool:
        return bool(self._label)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if self.is_shown:
            self._fraction = self._fraction if failure else 1.0
            self._draw("\n")

    def during(self, wait: Callable[..., Result], *arguments: Any) -> Result:
        """Makes a call that waits for the job."""
        if not self.is_shown:
            return wait(*arguments)
        _nohassle.watch_progress(self._advance)
        try:
            return wait(*arguments)
        finally:
            _nohassle.watch_progress(None)

    def add(self, count: int) -> None:
        """Counts the items that the job has handed over."""
        self._count += count
        self._advance(self._fraction)

    def _advance(self, fraction: float) -> None:
        self._fraction = fraction
        if self._is_live and time.monotonic() - self._drawn >= _REDRAW_SECONDS:
            self._draw("")

    def _draw(self, end: str) -> None:
        self._drawn = time.monotonic()
        items = f", {self._count:,} items" if self._count else ""
        line = f"{self._label}: {self._fraction:.0%}{items}, {self._drawn - self._started:.1f} s"
        print(f"\r{line}\x1b[K" if self._is_live else line, end=end, file=sys.stderr, flush=True)
