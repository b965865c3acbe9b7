"""Writes the outputs of one action, so that all appear or none."""

from __future__ import annotations

import os

from nohassle.errors import PySparkException, error
from nohassle.mapreduce import hosted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from nohassle.mapreduce.running import Run
    from nohassle.mapreduce.steps import Lines


def check_vacant(outputs: Sequence[Lines]) -> None:
    for output in outputs:
        if os.path.lexists(output.path):
            message = f"the output '{output.path}' already exists; remove it or choose another path"
            raise error("PATH_ALREADY_EXISTS", message)


def write(run: Run, outputs: Sequence[Lines]) -> None:
    for output in outputs:
        attempt = run
        if output in run.typed:
            node, _ = run.typed[output].output()
            try:
                node.engine.write_files(node.relation, ("text", output.path, (), "error"))
                continue
            except PySparkException as failure:
                attempt = run.after(failure, [output])
        hosted.persist(attempt.open([output])[0], output.path, output.name)
