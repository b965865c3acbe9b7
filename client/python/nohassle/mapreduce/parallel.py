"""allow_parallel: a function that runs on forked processes, with its results in input order."""

from __future__ import annotations

from nohassle.mapreduce import hosted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any


def map_items(
    items: Iterable[Any], function: Callable[[Any], Any], name: str, n_workers: int, chunk_size: int
) -> Iterator[Any]:
    return hosted.map_items(items, function, name)


def flat_map_items(
    items: Iterable[Any], function: Callable[[Any], Any], name: str, n_workers: int, chunk_size: int
) -> Iterator[Any]:
    return hosted.flat_map_items(items, function, name)
