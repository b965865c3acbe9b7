"""`spark.read` and `df.write`. The engine checks the options, and refuses one that it does not know."""

from __future__ import annotations

import os
import sys

import _nohassle

from nohassle.errors import PySparkException, error, not_implemented, unavailable
from nohassle.sql import terms, types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Self

    from nohassle.rdd import RDD
    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.hints import Names, Option, Path
    from nohassle.sql.session import Session

_FORMATS = ("csv", "json", "text", "parquet")
_MODES = {
    "error": "error",
    "errorifexists": "error",
    "default": "error",
    "ignore": "ignore",
    "overwrite": "overwrite",
    "append": "append",
}


def _local_path(path: Path) -> str:
    text = os.fspath(path)
    scheme, separator, _ = text.partition("://")
    if separator and scheme.lower() != "file" and scheme.isalnum():
        raise not_implemented(f"the file system {scheme}://")
    return text


def _claim(folder: str) -> None:
    """Removes the folder at exit. If the process is killed, a later one does: see common/base/claims.h."""
    import atexit
    import contextlib
    import fcntl
    import shutil
    import tempfile

    claim, path = tempfile.mkstemp(prefix="nohassle-", suffix=".claim")

    def release(owner: int) -> None:
        if os.getpid() == owner:  # A forked child exits while its parent still reads the folder.
            shutil.rmtree(folder, ignore_errors=True)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)

    atexit.register(release, os.getpid())
    fcntl.flock(claim, fcntl.LOCK_EX)
    os.write(claim, os.fsencode(folder) + b"\0")


def _spool(strings: object) -> str:
    """Writes an RDD or DataFrame of strings to a folder that lasts as long as the process."""
    import tempfile

    from nohassle.rdd import RDD
    from nohassle.sql.dataframe import DataFrame

    if not isinstance(strings, RDD | DataFrame):
        raise error(
            "NOT_STR_OR_LIST_OF_RDD", f"expected a path, a list of paths or an RDD, not {type(strings).__name__}"
        )
    folder = tempfile.mkdtemp(prefix="nohassle-json-")
    _claim(folder)
    lines = os.path.join(folder, "lines")
    if isinstance(strings, RDD):
        strings.saveAsTextFile(lines)
    else:
        strings.write.text(lines)
    return lines


class _Settings:
    """What readers and writers share. Setters change the object and return it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._format: str | None = None
        self._options: dict[str, tuple[str, str]] = {}

    def format(self, source: str) -> Self:
        """Names the format: "csv", "json", "text" or "jdbc"."""
        self._format = source
        return self

    def option(self, key: str, value: Option) -> Self:
        """Sets an option of the format. Case does not matter in its name."""
        self._options.pop(key.lower(), None)
        if value == "\0" and key.lower() in ("quote", "escape", "chartoescapequoteescaping", "comment"):
            value = ""  # Spark's other way to say that there is none.
        if value is not None:
            self._options[key.lower()] = (key, terms.option_text(value))
        return self

    def options(self, **options: Option) -> Self:
        """Sets several options."""
        for key, value in options.items():
            self.option(key, value)
        return self

    def _settle(self, format: str | None, options: dict[str, Option]) -> tuple[str, tuple[tuple[str, str], ...]]:
        """The format and options, with those of the final call."""
        self.options(**{key: value for key, value in options.items() if value is not None})
        name = (format or self._format or str(self._session.conf.get("spark.sql.sources.default"))).lower()
        if name not in _FORMATS:
            raise not_implemented(f"the format {name}")
        return name, tuple(option for key, option in self._options.items() if key != "path")

    def _paths(self, path: Path | Sequence[Path] | None) -> list[str]:
        if path is None and "path" not in self._options:
            raise error("ILLEGAL_ARGUMENT", "no path was given")
        return [_local_path(item) for item in terms.unpacked([self._options["path"][1] if path is None else path])]

    orc = unavailable("the format orc")
    xml = unavailable("the format xml")


class DataFrameReader(_Settings):
    """Reads files, folders and globs as DataFrames."""

    _schema: types.DataType | None = None

    def schema(self, schema: types.StructType | str) -> Self:
        """Gives the names and types of the columns."""
        self._schema = types.parse_struct(schema)
        return self

    def load(
        self,
        path: Path | Sequence[Path] | None = None,
        format: str | None = None,
        schema: types.StructType | str | None = None,
        **options: Option,
    ) -> DataFrame:
        """Reads one or more paths."""
        if schema is not None:
            self.schema(schema)
        if (format or self._format or "").lower() == "jdbc":
            return self.options(**options, **{} if path is None else {"path": str(path)})._read_jdbc(())
        name, settings = self._settle(format, options)
        detail = (name, settings, None if self._schema is None else self._schema._describe())
        return self._session._frame("read", names=self._paths(path), detail=detail)

    def csv(
        self,
        path: Path | Sequence[Path],
        schema: types.StructType | str | None = None,
        sep: str | None = None,
        **options: Option,
    ) -> DataFrame:
        """Reads CSV. Unless told `header=True` and `inferSchema=True`, the columns are strings named _c0, _c1..."""
        return self.load(path, "csv", schema, sep=sep, **options)

    def parquet(self, *paths: Path, **options: Option) -> DataFrame:
        """Reads Parquet. The columns are those of all the files, matched by name."""
        return self.load(terms.unpacked(paths), "parquet", None, **options)

    def json(
        self,
        path: Path | Sequence[Path] | RDD | DataFrame,
        schema: types.StructType | str | None = None,
        **options: Option,
    ) -> DataFrame:
        """Reads JSON Lines or arrays of objects from files, or from an RDD or DataFrame of strings."""
        if isinstance(path, str | os.PathLike | list | tuple):
            return self.load(path, "json", schema, **options)
        return self.load(_spool(path), "json", schema, **options)

    def text(
        self, paths: Path | Sequence[Path], wholetext: bool = False, lineSep: str | None = None, **options: Option
    ) -> DataFrame:
        """Reads each line as a row with one string, "value"."""
        return self.load(paths, "text", None, wholetext=wholetext or None, lineSep=lineSep, **options)

    def jdbc(
        self,
        url: str,
        table: str,
        column: str | None = None,
        lowerBound: int | str | None = None,
        upperBound: int | str | None = None,
        numPartitions: int | None = None,
        predicates: Sequence[str] | None = None,
        properties: Mapping[str, Option] | None = None,
    ) -> DataFrame:
        """Reads a PostgreSQL table or "(subquery) alias". Large scans are split without `column` and its bounds."""
        self.options(**properties or {}).options(url=url, dbtable=table)
        if predicates is None or column is not None:
            return self._read_jdbc(())
        return self._read_jdbc(tuple(predicates) or ("false",))

    def _read_jdbc(self, predicates: tuple[str, ...]) -> DataFrame:
        from nohassle.sql.dataframe import DataFrame

        if self._schema is not None:
            raise error("UNSUPPORTED_OPTION", "a schema cannot be given for JDBC; cast the columns instead")
        return DataFrame(self._session, self._session._engine.read_jdbc(predicates, tuple(self._options.values())))

    def cache(self, path: Path) -> DataFrame:
        """The rows that `cache(path)` left in a folder, whatever they were computed from."""
        if self._options or self._schema:
            raise error("UNSUPPORTED_OPTION", "a cache is read with no options or schema")
        return self._session._frame("disk_cache", (), (), (), (), (os.fsdecode(path), False))

    def table(self, tableName: str) -> DataFrame:
        """The same as `spark.table`."""
        return self._session.table(tableName)


class DataFrameWriter(_Settings):
    """Writes a DataFrame as a folder of parts or to a table. Either way the rows appear together or not at all."""

    def __init__(self, df: DataFrame) -> None:
        super().__init__(df.sparkSession)
        self._frame = df
        self._mode = "error"
        self._keys: tuple[str, ...] = ()

    def mode(self, saveMode: str | None) -> Self:
        """What to do if the path or table exists: "error", "ignore", "overwrite" or "append".

        Only a folder that holds nothing but a job's output is overwritten or appended to.
        """
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                raise error("INVALID_SAVE_MODE", f'the mode is one of {", ".join(_MODES)}, not "{saveMode}"')
            self._mode = _MODES[saveMode.lower()]
        return self

    def partitionBy(self, *cols: Names) -> Self:
        """Writes the rows in `key=value` folders, one level for each of these columns."""
        self._keys = tuple(terms.unpacked(cols))
        return self

    def _layout(self) -> tuple[tuple[str, str], ...]:
        """The options that stand for the keys and for the session's settings. The writer's own come after them."""
        conf = self._session.conf
        most_rows = str(conf.get("spark.sql.files.maxRecordsPerFile"))
        options = [] if most_rows == "0" else [("maxRecordsPerFile", most_rows)]
        if self._keys:
            options.append(("partitionBy", ",".join("`" + str(key).replace("`", "``") + "`" for key in self._keys)))
            options.append(("partitionOverwriteMode", str(conf.get("spark.sql.sources.partitionOverwriteMode"))))
        return tuple(options)

    def _refuse_keys(self) -> None:
        if self._keys:
            raise not_implemented("DataFrameWriter.partitionBy for a table")

    def save(
        self,
        path: Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names | None = None,
        **options: Option,
    ) -> None:
        """Runs the job, and returns once its output is in place."""
        self.mode(mode).partitionBy(self._keys if partitionBy is None else partitionBy)
        if (format or self._format or "").lower() == "jdbc":
            self._refuse_keys()
            self.options(**options, **{} if path is None else {"path": str(path)})
            self._session._engine.save_jdbc(self._frame._relation, self._mode, tuple(self._options.values()))
            return
        name, settings = self._settle(format, options)
        codec = self._session.conf.get("spark.sql.parquet.compression.codec")
        if name == "parquet" and codec and not self._options.keys() & {"compression", "parquet.compression"}:
            settings = (*settings, ("compression", codec))
        (folder,) = self._paths(path)
        ignores = self._mode == "ignore"
        output = (name, folder, self._layout() + settings, "error" if ignores else self._mode)
        if self._session._only_explains:
            print(self._session._engine.explain(self._frame._relation, output))
            return
        if _nohassle.output_folder(folder) is None:
            sys.stdout.flush()
        try:
            self._session._engine.write_files(self._frame._relation, output)
        except PySparkException as failure:
            if not (ignores and failure.getCondition() == "PATH_ALREADY_EXISTS"):
                raise

    def csv(self, path: Path, mode: str | None = None, **options: Option) -> None:
        """Writes CSV; with `header=True`, each part starts with the column names."""
        self.save(path, "csv", mode, None, **options)

    def parquet(
        self, path: Path, mode: str | None = None, partitionBy: Names | None = None, compression: str | None = None
    ) -> None:
        """Writes Parquet, compressed with snappy unless `compression` says otherwise."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def json(self, path: Path, mode: str | None = None, compression: str | None = None, **options: Option) -> None:
        """Writes JSON Lines. Fields that are null are left out, unless `ignoreNullFields=False`."""
        self.save(path, "json", mode, None, compression=compression, **options)

    def text(self, path: Path, compression: str | None = None, lineSep: str | None = None) -> None:
        """Writes the one string column, a line for each row."""
        self.save(path, "text", compression=compression, lineSep=lineSep)

    def jdbc(
        self, url: str, table: str, mode: str | None = None, properties: Mapping[str, Option] | None = None
    ) -> None:
        """Writes to a PostgreSQL table, in one transaction."""
        self.options(**properties or {}).save(format="jdbc", mode=mode, url=url, dbtable=table)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Names | None = None,
        **options: Option,
    ) -> None:
        """Writes to a table of the warehouse in one transaction, by column name, and makes the table if need be."""
        self.mode(mode).partitionBy(self._keys if partitionBy is None else partitionBy).options(**options)
        if format or self._format:
            raise not_implemented(f"saving a table in the format {format or self._format}")
        self._save_table(name, "replace" if self._mode == "overwrite" else self._mode, "names")

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Adds the rows to a table that exists, or replaces its rows, in one transaction. Columns go by position."""
        replaces = self._mode == "overwrite" if overwrite is None else overwrite
        self._save_table(tableName, "overwrite" if replaces else "append", "positions")

    def _save_table(self, name: str, mode: str, matching: str) -> None:
        self._refuse_keys()
        for key, (given, _) in self._options.items():
            if key != "overwriteschema":  # An overwrite always may.
                raise error("UNSUPPORTED_OPTION", f'the option "{given}" is not supported for a table')
        parts = tuple(terms.split_name(name))
        self._session._engine.save_table(self._frame._relation, parts, mode, matching, matching == "positions")

    bucketBy = unavailable("DataFrameWriter.bucketBy")
    clusterBy = unavailable("DataFrameWriter.clusterBy")
    sortBy = unavailable("DataFrameWriter.sortBy")
