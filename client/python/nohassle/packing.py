"""Packs a job's functions and modules for the Python children of workers, and unpacks them there."""

from __future__ import annotations

import os
import pickle
import sys

import nohassle
from nohassle import own_modules, pickling, shipping
from nohassle.errors import error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import NoReturn


def _pickle_function(function: shipping.Function, code: list[CodeType]) -> bytes:
    try:
        return pickling.dump_code(function.body, code)
    except Exception as cause:
        message = f'the function "{function.name}" cannot be sent to workers, because it cannot be pickled: {cause}'
        raise error("CANNOT_SHIP_FUNCTION", message) from cause


def pack_job(functions: dict[int, shipping.Function], numbers: bytes, is_local: bool) -> tuple[str | None, bytes]:
    """The interpreter to run, if it is ours to say, and what unpack_job takes. `numbers` is an array of uint64."""
    code: list[CodeType] = []
    used = {number: functions[number] for number in memoryview(numbers).cast("Q")}
    bodies = {number: (each.name, each.spark_errors, _pickle_function(each, code)) for number, each in used.items()}
    classes = pickling.dump_classes(code)
    if is_local:
        modules, place = own_modules.not_on_path(), (os.getcwd(), [os.path.abspath(folder) for folder in sys.path])
    else:
        modules, place = own_modules.reachable(code, shipping.added_files), None
    is_activated = getattr(sys.modules.get("pyspark"), "__name__", "") == "nohassle._pyspark"
    arithmetic = sys.modules["decimal"].getcontext() if "decimal" in sys.modules else None
    packed = pickle.dumps((bodies, classes, modules, place, is_activated, arithmetic))
    return sys.executable if is_local else None, packed


def _unpickle_function(name: str, spark_errors: bool, pickled: bytes) -> shipping.Function:
    """One that does not load raises the reason when it is called, so that it reaches the user."""
    try:
        return shipping.Function(name, pickle.loads(pickled), spark_errors)
    except Exception as cause:
        cause.add_note(f'a worker could not load the function "{name}"')

        def fail(*args: object, reason: Exception = cause) -> NoReturn:
            raise reason

        return shipping.Function(name, fail, spark_errors)


def unpack_job(packed: bytes) -> dict[int, shipping.Function]:
    bodies, classes, modules, place, is_activated, arithmetic = pickle.loads(packed)
    if arithmetic:
        sys.modules["decimal"].setcontext(arithmetic)  # Unpickling it has imported the module.
    if place:
        os.chdir(place[0])
        sys.path[:] = place[1]
    own_modules.install(modules)
    if is_activated:
        nohassle.activate()
    pickling.adopt_classes(classes)
    return {number: _unpickle_function(*parts) for number, parts in bodies.items()}
