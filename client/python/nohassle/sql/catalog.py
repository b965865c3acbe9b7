"""`spark.catalog`: the temporary views of a session."""

from __future__ import annotations

from nohassle.errors import error, unavailable
from nohassle.sql.row import Row
from nohassle.sql.terms import split_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nohassle.context import StorageLevel
    from nohassle.sql.session import Session

_GLOBAL = "global_temp"


def view_name(name: str) -> str:
    parts = split_name(name)
    if len(parts) > 1:
        raise error("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", f'a temporary view has a name of one part, not "{name}"')
    return parts[0]


def _locate(name: str, database: str | None = None) -> tuple[str, bool]:
    """A view's own name, and whether it is global."""
    parts = [database, *split_name(name)] if database else split_name(name)
    is_global = len(parts) == 2 and parts[0].lower() == _GLOBAL
    return parts[-1] if is_global else ".".join(parts), is_global


def _matches(name: str, pattern: str) -> bool:
    from fnmatch import fnmatchcase

    return any(fnmatchcase(name.lower(), choice.strip()) for choice in pattern.lower().split("|"))


class Catalog:
    """Lists, drops and caches temporary views."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._engine = session._engine

    def currentCatalog(self) -> str:
        return "spark_catalog"

    def currentDatabase(self) -> str:
        return "default"

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Row]:
        """The views whose names match a pattern such as "sales*|costs"; for "global_temp", the global ones too."""
        if dbName not in (None, "default", _GLOBAL):
            raise error("SCHEMA_NOT_FOUND", f'there is no database "{dbName}"')
        return [
            Row(
                name=name,
                catalog=None,
                namespace=[_GLOBAL] * is_global,
                description=None,
                tableType="TEMPORARY",
                isTemporary=True,
            )
            for is_global in ([True, False] if dbName == _GLOBAL else [False])
            for name in self._engine.list_views(is_global)
            if pattern is None or _matches(name, pattern)
        ]

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Row]:
        """The name and type of each column of a view."""
        frame = self._session.table(f"{dbName}.{tableName}" if dbName else tableName)
        return [
            Row(
                name=name,
                description=None,
                dataType=kind,
                nullable=True,
                isPartition=False,
                isBucket=False,
                isCluster=False,
            )
            for name, kind in frame.dtypes
        ]

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return self._engine.has_view(*_locate(tableName, dbName))

    def dropTempView(self, viewName: str) -> bool:
        """Returns whether there was one."""
        return self._engine.drop_view(viewName, False)

    def dropGlobalTempView(self, viewName: str) -> bool:
        """Returns whether there was one."""
        return self._engine.drop_view(viewName, True)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """Keeps the rows of a view from when they are first computed."""
        self._session.sql("CACHE LAZY TABLE IDENTIFIER(?)", [tableName])

    def uncacheTable(self, tableName: str) -> None:
        self._session.sql("UNCACHE TABLE IDENTIFIER(?)", [tableName])

    def isCached(self, tableName: str) -> bool:
        self._session.table(tableName)
        return self._engine.caches_view(*_locate(tableName))

    def clearCache(self) -> None:
        """Frees the rows of every cached view and DataFrame."""
        self._session.sql("CLEAR CACHE")

    add_table = unavailable("Catalog.add_table")
    createTable = unavailable("Catalog.createTable")
    databaseExists = unavailable("Catalog.databaseExists")
    functionExists = unavailable("Catalog.functionExists")
    getTable = unavailable("Catalog.getTable")
    listDatabases = unavailable("Catalog.listDatabases")
    listFunctions = unavailable("Catalog.listFunctions")
    refreshTable = unavailable("Catalog.refreshTable")
    setCurrentDatabase = unavailable("Catalog.setCurrentDatabase")
