"""Tells the user's own code, which can change at any time, from libraries, which change with their version."""

from __future__ import annotations

import os
import sys
from functools import cache

_STANDARD = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


def _installed_folder(file: str) -> str | None:
    for name in ("site-packages", "dist-packages"):
        before, found, _ = file.rpartition(os.sep + name + os.sep)
        if found:
            return before + found
    return None


@cache
def _versions(package: str, folder: str) -> tuple[str, ...]:
    """The folders that record a package's installation are named with its version."""
    records = sorted(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))
    # Where the distribution has another name than the package, as scikit-learn has, any of them may be the one.
    return tuple([name for name in records if name.lower().startswith(f"{package.lower()}-")] or records)


def library(module: str, file: object) -> tuple[object, ...] | None:
    """The name and version of a module that was loaded from this file, or None if it is the user's."""
    package = module.partition(".")[0]
    if module == "__main__":
        return None
    if not isinstance(file, str) or file in ("built-in", "frozen"):
        return (module,) if package in sys.stdlib_module_names else None
    if (folder := _installed_folder(file)) and (versions := _versions(package, folder)):
        return (module, versions)
    is_standard = package in sys.stdlib_module_names and file.startswith(_STANDARD)
    return (module,) if is_standard or file.startswith(_OURS) or package == "_nohassle" else None


def library_of(namespace: dict[str, object]) -> tuple[object, ...] | None:
    """The same for the module that has these globals."""
    return library(str(namespace.get("__name__")), namespace.get("__file__"))
