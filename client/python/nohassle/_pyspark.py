"""What `import pyspark` gives once nohassle is activated."""

from __future__ import annotations

import sys

from nohassle import context, errors, sql, testing
from nohassle.context import SPARK_VERSION, SparkConf, SparkContext, StorageLevel
from nohassle.sql import Row

__all__ = ["Row", "SparkConf", "SparkContext", "StorageLevel"]
__version__ = SPARK_VERSION
__path__: list[str] = []

_SQL_MODULES = [
    "catalog",
    "column",
    "conf",
    "dataframe",
    "functions",
    "group",
    "readwriter",
    "session",
    "types",
    "window",
]
_MODULES = {
    "": sys.modules[__name__],
    ".sql": sql,
    **{f".sql.{name}": getattr(sql, name) for name in _SQL_MODULES},
    **dict.fromkeys([".conf", ".context", ".storagelevel"], context),
    **dict.fromkeys([".errors", ".errors.exceptions.base", ".errors.exceptions.captured", ".sql.utils"], errors),
    **dict.fromkeys([".testing", ".testing.utils"], testing),
}


class _OtherModules:
    """Keeps the rest of an installed PySpark from being mixed in."""

    @staticmethod
    def find_spec(fullname: str, path: object = None, target: object = None) -> None:
        if fullname.startswith("pyspark."):
            raise ModuleNotFoundError(f"{fullname} is not implemented in nohassle", name=fullname)


def install() -> None:
    loaded = sys.modules.get("pyspark")
    if loaded is _MODULES[""]:
        return
    if loaded is not None:
        raise errors.error("PYSPARK_ALREADY_IMPORTED", "call nohassle.activate() before anything imports pyspark")
    sys.modules.update({"pyspark" + name: module for name, module in _MODULES.items()})
    sys.meta_path.insert(0, _OtherModules())
