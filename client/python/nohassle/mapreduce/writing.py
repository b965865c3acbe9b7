"""Writes the outputs of one action, so that all appear or none."""

from __future__ import annotations

import os
import sys

import _nohassle

from nohassle.errors import PySparkException, error
from nohassle.mapreduce import hosted
from nohassle.mapreduce.progress import Meter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from nohassle.mapreduce.running import Run
    from nohassle.mapreduce.steps import Lines


def is_standard_output(path: str | os.PathLike[str]) -> bool:
    return _nohassle.output_folder(os.fsdecode(path)) is None


def folder_of(path: str | os.PathLike[str]) -> str:
    folder = _nohassle.output_folder(os.fsdecode(path))
    if folder is None:
        raise error("UNSUPPORTED_PATH", "standard output cannot be one of several outputs; use persist")
    return os.path.abspath(folder)


def print_lines(items: Iterable[object]) -> None:
    sys.stdout.flush()
    with open(1, "w", encoding="utf-8", closefd=False) as output:
        output.writelines(f"{item!s}\n" for item in items)


def check_vacant(outputs: Sequence[Lines]) -> None:
    taken: list[str] = []
    for output in outputs:
        if os.path.lexists(output.path):
            message = f"the output '{output.path}' already exists; remove it or choose another path"
            raise error("PATH_ALREADY_EXISTS", message)
        taken.append(os.path.join(os.path.realpath(output.path), ""))
    taken.sort()
    for outer, inner in zip(taken, taken[1:], strict=False):
        if inner.startswith(outer):
            raise error("PATH_ALREADY_EXISTS", f"the outputs '{outer}' and '{inner}' overlap")


def _write_typed(run: Run, paths: Mapping[Lines, str]) -> Run | None:
    """In one job. If that fails, nothing is written, and this gives the attempt to make next."""
    targets = tuple((run.typed[step].output()[0].relation, path, step.compression) for step, path in paths.items())
    try:
        with Meter(list(paths)) as meter:
            meter.during(run.plan.session._engine.write_outputs, targets)
        return None
    except PySparkException as failure:
        return run.after(failure, list(paths))


def _write_hosted(run: Run, paths: Mapping[Lines, str]) -> None:
    for (output, path), items in zip(paths.items(), run.open(list(paths)), strict=True):
        hosted.persist(items, path, output.name, output.compression)


def _fill(run: Run, rerun: Run | None, outputs: Sequence[Lines], folders: list[str]) -> list[list[str]]:
    """Writes each output in its staging folder. `rerun` is for the typed ones, if their job has failed already."""
    paths = {output: os.path.join(folder, "written") for output, folder in zip(outputs, folders, strict=True)}
    typed = {output: path for output, path in paths.items() if output in run.typed}
    if typed and (rerun := rerun or _write_typed(run, typed)):
        _write_hosted(rerun, typed)
    _write_hosted(run, {output: path for output, path in paths.items() if output not in typed})
    return [[part for part, _, _ in _nohassle.list_files(path)] for path in paths.values()]


def write(run: Run, outputs: Sequence[Lines]) -> None:
    paths = {output: output.path for output in outputs}
    rerun = None
    if all(output in run.typed for output in outputs) and not (rerun := _write_typed(run, paths)):
        return
    if len(outputs) == 1:
        _write_hosted(rerun or run, paths)
    else:
        _nohassle.stage_outputs(list(paths.values()), lambda folders: _fill(run, rerun, outputs, folders))
