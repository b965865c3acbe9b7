"""Finds the modules that are a job's own, and not installed in its interpreter, and imports them on workers.

They travel as source, and are imported from memory, so a worker keeps no file.
"""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import CodeType, ModuleType

    # By full name: the source, its file (None for a namespace package), and whether it is a package.
    Sources = dict[str, tuple[str, str | None, bool]]

_NEVER_SENT = {"__main__", "__mp_main__", "nohassle", "_nohassle", "pyspark", "nhmr"}


def _is_own(spec: ModuleSpec | None) -> bool:
    if not spec or spec.name in _NEVER_SENT or "." in spec.name:
        return False
    places = [spec.origin] if spec.has_location and spec.origin else list(spec.submodule_search_locations or ())
    library = os.path.dirname(os.__file__) + os.sep
    return bool(places) and not any(
        place.startswith(library) or {"site-packages", "dist-packages"} & set(place.split(os.sep)) for place in places
    )


def _loaded() -> list[ModuleSpec]:
    specs = {name: getattr(module, "__dict__", {}).get("__spec__") for name, module in list(sys.modules.items())}
    return [
        spec for name, spec in specs.items() if isinstance(spec, ModuleSpec) and spec.name == name and _is_own(spec)
    ]


def _find(name: str) -> ModuleSpec | None:
    import importlib.util

    try:
        return importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None


def _members(package: str, folder: str) -> Iterator[ModuleSpec]:
    """The modules and packages in a folder, which may be within a zip file."""
    import pkgutil

    names = {module.name for module in pkgutil.iter_modules([folder])}
    if os.path.isdir(folder):
        names |= {entry.name for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)} - {"__pycache__"}
    finder = pkgutil.get_importer(folder)
    for name in sorted(filter(str.isidentifier, names)):
        if finder and (spec := finder.find_spec(f"{package}.{name}" if package else name)):
            yield spec


def _with_members(spec: ModuleSpec) -> Iterator[ModuleSpec]:
    yield spec
    for folder in spec.submodule_search_locations or ():
        for member in _members(spec.name, folder):
            yield from _with_members(member)


def _source(spec: ModuleSpec) -> str | None:
    import tokenize

    if not spec.origin:
        return ""
    try:
        if spec.origin.endswith(".py") and os.path.isfile(spec.origin):
            with tokenize.open(spec.origin) as file:
                return file.read()
        source: str | None = spec.loader.get_source(spec.name)  # type: ignore[union-attr]
        return source
    except (AttributeError, ImportError, OSError, SyntaxError, ValueError):
        return None


def _sources(top: ModuleSpec) -> Sources:
    """Of a module or a whole package; none if it has compiled parts, which a worker must have installed."""
    specs = list(_with_members(top))
    if any(spec.origin and spec.origin.endswith(tuple(EXTENSION_SUFFIXES)) for spec in specs):
        return {}
    found = [(spec, _source(spec)) for spec in specs]
    return {
        spec.name: (source, spec.origin, spec.submodule_search_locations is not None)
        for spec, source in found
        if source is not None
    }


def _imported_by(code: CodeType, imports_by_name: bool = False) -> Iterator[str]:
    """Top-level names. Where modules are imported by a call, any string may be one."""
    import dis

    yield from (step.argval.partition(".")[0] for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME")
    imports_by_name |= "import_module" in code.co_names or "__import__" in code.co_names
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from _imported_by(constant, imports_by_name)
        elif imports_by_name and isinstance(constant, str):
            yield constant.partition(".")[0]


@functools.lru_cache(maxsize=4096)
def _imported_in(source: str) -> frozenset[str]:
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            return frozenset(_imported_by(compile(source, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return frozenset()


def _added(path: str) -> Iterable[ModuleSpec]:
    if not path.endswith(".py"):
        return _members("", path)
    folder, name = os.path.split(path)
    return filter(None, [PathFinder.find_spec(name.removesuffix(".py"), [folder])])


def reachable(code: Iterable[CodeType], added_files: Iterable[str]) -> Sources:
    """Those that are loaded or added, and all that they or the code would import."""
    waiting = {spec.name: spec for spec in [*_loaded(), *(spec for path in added_files for spec in _added(path))]}
    wanted = {name for each in code for name in _imported_by(each)}
    seen = set(waiting)
    found: Sources = {}
    while waiting or wanted:
        for name in filter(str.isidentifier, wanted - seen):
            if (spec := _find(name)) and _is_own(spec):
                waiting[name] = spec
        seen |= wanted
        sources = _sources(waiting.popitem()[1]) if waiting else {}
        wanted = {name for source, _, _ in sources.values() for name in _imported_in(source)}
        found |= sources
    return found


def not_on_path() -> Sources:
    """Those that are loaded, but that a process with our sys.path would not find."""
    found: Sources = {}
    for spec in _loaded():
        if getattr(PathFinder.find_spec(spec.name), "origin", "") != spec.origin:
            found |= _sources(spec)
    return found


class _Importer:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        _, file, is_package = self._sources[name]
        spec = ModuleSpec(name, self, origin=file, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = file is not None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual kind will do."""

    def exec_module(self, module: ModuleType) -> None:
        source, file, _ = self._sources[module.__name__]
        exec(compile(source, file or module.__name__, "exec", dont_inherit=True), vars(module))

    def get_source(self, name: str) -> str:
        """For tracebacks."""
        return self._sources[name][0]


def install(sources: Sources) -> None:
    sys.meta_path.insert(0, _Importer(sources))
