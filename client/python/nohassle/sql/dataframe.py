"""DataFrame. Each method makes one relation, which the engine checks at once and runs only for an action."""

from __future__ import annotations

from nohassle.errors import error, not_implemented, wrong_class
from nohassle.sql import terms
from nohassle.sql.column import Column
from nohassle.sql.frame_base import FrameBase, checked_count
from nohassle.sql.group import GroupedData
from nohassle.sql.missing import NO_VALUE, DataFrameNaFunctions
from nohassle.sql.readwriter import DataFrameWriter
from nohassle.sql.statistics import DataFrameStatFunctions
from nohassle.sql.terms import Term
from nohassle.sql.types import StructType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from typing import Any, overload

    from nohassle.rdd import RDD
    from nohassle.sql.changes import DataFrameWriterV2, MergeIntoWriter
    from nohassle.sql.hints import ColumnOrName, Columns, Keys, Names, Scalar

_MOST_TRANSPOSED = 500
_NOT_IMPLEMENTED = frozenset(
    [
        "asTable",
        "inputFiles",
        "isLocal",
        "metadataColumn",
        "observe",
        "pandas_api",
        "plot",
        "repartitionById",
        "sameSemantics",
        "semanticHash",
        "sql",
        "withMetadata",
        "withWatermark",
        "writeStream",
    ]
)


def _partition_count(count: int) -> int:
    if count <= 0:
        raise error("ILLEGAL_ARGUMENT", f"the number of partitions must be positive, not {count}")
    return count


class JsonLines:
    """What toJSON gives: a str for each row."""

    def __init__(self, lines: DataFrame) -> None:
        self._lines = lines

    def toLocalIterator(self) -> Iterator[str]:
        return (row[0] for row in self._lines.toLocalIterator())

    def collect(self) -> list[str]:
        return list(self.toLocalIterator())

    def take(self, num: int) -> list[str]:
        return JsonLines(self._lines.limit(num)).collect()

    def first(self) -> str:
        return self.take(1)[0]

    def count(self) -> int:
        return self._lines.count()


class DataFrame(FrameBase):
    """A table that is computed when an action, such as `show`, `collect` or a write, needs its rows."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, item: str | int) -> Column: ...
        @overload
        def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> DataFrame: ...

    def __getitem__(self, item: str | int | Column | list[Any] | tuple[Any, ...]) -> Column | DataFrame:
        """A column by name or position, the rows where a Column is true, or a list of columns."""
        if isinstance(item, Column):
            return self.filter(item)
        if isinstance(item, list | tuple):
            return self.select(*item)
        if isinstance(item, int):
            return self._own_column(self._column_names()[item])
        if item == "*":
            return Column(Term("star", detail=(self._relation,)))
        term = terms.named(item, self._relation)
        if term.names != (item,) or not self._has_column(item):
            self._then("select", [term])
        return Column(term)

    def _own_column(self, name: str) -> Column:
        return Column(Term("column", names=[name], detail=(self._relation,)))

    def __getattr__(self, name: str) -> Column:
        """The column of this name."""
        if "_relation" in vars(self) and self._has_column(name):
            return self._own_column(name)
        if name in _NOT_IMPLEMENTED:
            raise not_implemented(f"DataFrame.{name}")
        raise error("ATTRIBUTE_NOT_SUPPORTED", f'the DataFrame has no column or method "{name}"')

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self.columns)]

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    @property
    def rdd(self) -> RDD:
        """Its Rows."""
        from nohassle.rdd import sources

        return sources.of_frame(self)

    def foreach(self, f: Callable[[Any], object]) -> None:
        """Calls the function on each Row."""
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[[Any], object]) -> None:
        """Calls the function on an iterator of the Rows."""
        self.rdd.foreachPartition(f)

    def mapInPandas(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> DataFrame:
        """The rows that a function makes of each partition. It takes and gives an iterator of pandas DataFrames."""
        from nohassle.sql import pandas_udfs

        return pandas_udfs.map_in_pandas(self, func, schema)

    def mapInArrow(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> DataFrame:
        """The same with pyarrow's RecordBatches."""
        from nohassle.sql import pandas_udfs

        return pandas_udfs.map_in_arrow(self, func, schema)

    def colRegex(self, colName: str) -> Column:
        """For `select`: the columns whose names match a regular expression in backticks, whatever their case."""
        if not (colName.startswith("`") and colName.endswith("`")):
            return self[colName]
        import re

        unmatched = {name for name in self.columns if not re.fullmatch(colName[1:-1], name, re.IGNORECASE)}
        return Column(Term("star", map(terms.exact, unmatched), detail=(self._relation,)))

    def select(self, *cols: Columns) -> DataFrame:
        """A DataFrame of these columns and expressions."""
        return self._then("select", terms.each(terms.column, cols))

    def selectExpr(self, *expr: Names) -> DataFrame:
        """`select`, with each column written in SQL."""
        return self._then("select", terms.each(terms.sql, expr))

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        """Adds a column, or replaces the one of that name."""
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        """Adds or replaces several columns, each computed from the present ones."""
        if not isinstance(colsMap, dict):
            raise wrong_class("NOT_DICT", "colsMap", "a dict", colsMap)
        columns = [Column(terms.only_column("col", column)).alias(name) for name, column in colsMap.items()]
        return self._then("with_columns", [column._term for column in columns])

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        """Renames a column, if it is there."""
        return self._then("rename", [terms.alias(terms.exact(existing), new)])

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> DataFrame:
        """Renames columns, one after another."""
        frame = self
        for existing, new in colsMap.items():
            frame = frame.withColumnRenamed(existing, new)
        return frame

    def toDF(self, *cols: str) -> DataFrame:
        """Gives every column a new name."""
        return self._then("name_columns", names=cols)

    def to(self, schema: StructType) -> DataFrame:
        """The columns of a schema, by name, cast to its types. A nullable one that is missing is all null."""
        present = {name.lower() for name in self.columns}
        sources = [
            terms.exact(f.name) if f.name.lower() in present or not f.nullable else terms.value(None) for f in schema
        ]
        return self.select(
            [Column(term).cast(f.dataType).alias(f.name) for term, f in zip(sources, schema, strict=True)]
        )

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        """Leaves out these columns. One that is not there is ignored. A str may name several, but a Column only one."""
        names = [terms.exact(col) for col in cols if isinstance(col, str)]
        return self._then("drop", names, [terms.column(col) for col in cols if not isinstance(col, str)])

    def alias(self, alias: str) -> DataFrame:
        """Gives it a qualifier, so that `F.col("alias.column")` tells the sides of a join apart."""
        return self._then("alias", names=[alias])

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        """`func(self, *args, **kwargs)`, for chaining."""
        result = func(self, *args, **kwargs)
        if not isinstance(result, DataFrame):
            raise wrong_class("NOT_DATAFRAME", "func(...)", "a DataFrame", result)
        return result

    def filter(self, condition: ColumnOrName) -> DataFrame:
        """The rows where a Column, or a condition in SQL, is true."""
        return self._then("filter", [terms.sql(condition) if isinstance(condition, str) else terms.column(condition)])

    where = filter

    def offset(self, num: int) -> DataFrame:
        """Skips the first `num` rows."""
        return self._then("limit", detail=(checked_count("num", num),))

    def distinct(self) -> DataFrame:
        """One of each distinct row."""
        return self._then("distinct")

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        """One row for each distinct value of these columns, or of all."""
        if subset is None:
            return self.distinct()
        if not isinstance(subset, list | tuple):
            raise wrong_class("NOT_LIST_OR_TUPLE", "subset", "a list of names", subset)
        return self._then("deduplicate", map(terms.exact, subset)) if subset else self.limit(1)

    drop_duplicates = dropDuplicates

    def _key(self, key: ColumnOrName | int) -> Term:
        """An int is a position, from 1."""
        if not isinstance(key, int) or isinstance(key, bool):
            return terms.column(key)
        if not 1 <= key <= len(self.columns):
            raise error("INDEX_NOT_POSITIVE" if key < 1 else "INDEX_OUT_OF_RANGE", f"there is no column {key}")
        return terms.position(key - 1)

    def _sort_keys(self, cols: Sequence[Keys], ascending: bool | Sequence[bool]) -> list[Term]:
        given = terms.unpacked(cols)
        if not given:
            raise error("CANNOT_BE_EMPTY", "sorting needs at least one column")
        directions = [ascending] * len(given) if isinstance(ascending, int) else ascending
        if not isinstance(directions, list | tuple) or len(directions) != len(given):
            raise error("NOT_BOOL_OR_LIST", "`ascending` must be a bool, or a list with one for each column")
        keys = []
        for key, ascends in zip(given, directions, strict=True):
            is_negative = isinstance(key, int) and key < 0
            term = self._key(-key if is_negative else key)
            keys.append(term if ascends and not is_negative else terms.ordered(term, True, False))
        return keys

    def sort(self, *cols: Keys, ascending: bool | Sequence[bool] = True) -> DataFrame:
        """Orders the rows. An int is a column's position from 1; a negative one descends."""
        return self._then("sort", self._sort_keys(cols, ascending))

    orderBy = sort

    def sortWithinPartitions(self, *cols: Keys, ascending: bool | Sequence[bool] = True) -> DataFrame:
        """Orders each partition by itself."""
        return self._then("sort_within", self._sort_keys(cols, ascending))

    def groupBy(self, *cols: Keys) -> GroupedData:
        """Groups the rows that agree in these columns."""
        return GroupedData(self, terms.each(self._key, cols))

    groupby = groupBy

    def rollup(self, *cols: Keys) -> GroupedData:
        """Groups by all the columns, by all but the last, and so on down to none."""
        return GroupedData(self, [Term("rollup", terms.each(self._key, cols))])

    def cube(self, *cols: Keys) -> GroupedData:
        """Groups by every subset of the columns."""
        return GroupedData(self, [Term("cube", terms.each(self._key, cols))])

    def groupingSets(self, groupingSets: Sequence[Sequence[ColumnOrName]], *cols: Columns) -> GroupedData:
        """Groups by each of these sets of the columns `cols`."""
        keys = terms.each(terms.column, cols)
        sets = [Term("tuple", map(terms.column, members)) for members in groupingSets]
        return GroupedData(self, [Term("grouping_sets", keys + sets, detail=(len(keys),))])

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        """One row of aggregates over all the rows."""
        return self.groupBy().agg(*exprs)

    def unpivot(self, ids: Columns, values: Columns | None, variableColumnName: str, valueColumnName: str) -> DataFrame:
        """Keeps `ids`, and turns each of `values`, or of the other columns, into a row with its name and value."""
        melted = [] if values is None else terms.each(terms.column, [values])
        if values is not None and not melted:
            raise error("UNPIVOT_REQUIRES_VALUE_COLUMNS", "unpivot needs at least one value column")
        return self._then("unpivot", melted, terms.each(terms.column, [ids]), [variableColumnName, valueColumnName])

    melt = unpivot

    def transpose(self, indexColumn: ColumnOrName | None = None) -> DataFrame:
        """Runs the job, and gives a row for each column and a column for each value of the index, or first column."""
        key = self[0] if indexColumn is None else Column(terms.column(indexColumn))
        index = self.select(key).columns[0]
        others = [name for name in self.columns if name != index]
        if not others:
            raise error("UNPIVOT_REQUIRES_VALUE_COLUMNS", "transpose needs a column besides the index")
        cells = Column(terms.call("array", *map(terms.exact, others)))
        table = self.where(key.isNotNull()).sort(key).select(key.cast("string"), cells)
        rows = table.take(_MOST_TRANSPOSED + 1)
        if len(rows) > _MOST_TRANSPOSED:
            raise error("TRANSPOSE_EXCEED_ROW_LIMIT", f"transpose takes at most {_MOST_TRANSPOSED} rows")
        cell_type = table.dtypes[1][1].removeprefix("array<").removesuffix(">")
        schema = StructType().add("key", "string", nullable=False)
        for title, _ in rows:
            schema.add(title, cell_type)
        return self._session.createDataFrame(zip(others, *(row[1] for row in rows), strict=True), schema)

    def _with(
        self, other: DataFrame, kind: str, *detail: object, on: Iterable[Term] = (), using: Iterable[str] = ()
    ) -> DataFrame:
        if not isinstance(other, DataFrame):
            raise wrong_class("NOT_DATAFRAME", "other", "a DataFrame", other)
        return self._session._frame(kind, (self._relation, other._relation), on, names=using, detail=detail)

    def join(self, other: DataFrame, on: Columns | None = None, how: str | None = None) -> DataFrame:
        """Joins on names that both sides have, or on conditions.

        `how` is inner (the default), cross, left, right, full, semi or anti, or one of Spark's spellings of those.
        """
        return self._join(other, on, how, is_lateral=False)

    def lateralJoin(self, other: DataFrame, on: Column | None = None, how: str | None = None) -> DataFrame:
        """An inner or left join in which `other` may use this one's columns, marked with `Column.outer`."""
        return self._join(other, on, how, is_lateral=True)

    def _join(self, other: DataFrame, on: Columns | None, how: str | None, is_lateral: bool) -> DataFrame:
        kind = how or "inner"
        given = [] if on is None else terms.unpacked([on])
        if all(isinstance(item, str) for item in given):
            return self._with(other, "join", kind, is_lateral, using=given)
        conditions = [terms.only_column("on", item) for item in given]
        condition = terms.call("and", *conditions) if len(given) > 1 else conditions[0]
        return self._with(other, "join", kind, is_lateral, on=[condition])

    def crossJoin(self, other: DataFrame) -> DataFrame:
        """Every pair of rows."""
        return self.join(other)

    def union(self, other: DataFrame) -> DataFrame:
        """The rows of both, with columns matched by position. Duplicates stay."""
        return self._with(other, "union", True)

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        """The rows of both, with columns matched by name. If allowed, a column that one side lacks is null there."""
        return self._with(other, "union", True, True, allowMissingColumns)

    def intersect(self, other: DataFrame) -> DataFrame:
        """The distinct rows that are in both."""
        return self._with(other, "intersect", False)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        """Each row as many times as it is in both."""
        return self._with(other, "intersect", True)

    def subtract(self, other: DataFrame) -> DataFrame:
        """The distinct rows that are not in the other."""
        return self._with(other, "except", False)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        """Each row as many more times as it is here than in the other."""
        return self._with(other, "except", True)

    def scalar(self) -> Column:
        """Its one value, as a subquery."""
        return Column(Term("scalar_query", detail=(self._relation,)))

    def exists(self) -> Column:
        """Whether it has any row, as a subquery."""
        return Column(Term("exists", detail=(self._relation,)))

    def sample(
        self, withReplacement: bool | float | None = None, fraction: float | None = None, seed: int | None = None
    ) -> DataFrame:
        """About a fraction of the rows, chosen at random. `withReplacement` may be left out: `sample(0.1, 42)`."""
        if isinstance(withReplacement, float):
            withReplacement, fraction, seed = False, withReplacement, seed if fraction is None else int(fraction)
        if not isinstance(fraction, int | float):
            raise wrong_class("NOT_BOOL_OR_FLOAT_OR_INT", "fraction", "a float", fraction)
        if not 0 <= fraction <= (float("inf") if withReplacement else 1):
            raise error("ILLEGAL_ARGUMENT", f"the fraction {fraction} is negative, or above 1 without replacement")
        return self._then("sample", detail=(0.0, fraction, withReplacement, terms.seed_or_random(seed), seed is None))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[DataFrame]:
        """Deals each row at random into one of several DataFrames, in proportion to the weights."""
        from itertools import accumulate, pairwise

        bounds = list(accumulate(weights, initial=0.0))
        if any(weight < 0 for weight in weights) or not bounds[-1] > 0:
            raise error("VALUE_NOT_POSITIVE", "the weights must not be negative, and one must be above zero")
        # Each part samples the rows again, so they must come in the same order each time.
        keys = [terms.position(i) for i, (_, kind) in enumerate(self.dtypes) if "map<" not in kind]
        source, fixed = self._then("sort", keys) if keys else self.localCheckpoint(False), terms.seed_or_random(seed)
        shares = pairwise(bound / bounds[-1] for bound in bounds)
        return [source._then("sample", detail=(lower, upper, False, fixed, seed is None)) for lower, upper in shares]

    def repartition(self, numPartitions: int | Columns, *cols: Columns) -> DataFrame:
        """Spreads the rows over partitions, evenly or by the hash of columns. The number may be left out."""
        if isinstance(numPartitions, int):
            return self._then(
                "repartition", terms.each(terms.column, cols), detail=(_partition_count(numPartitions), False)
            )
        return self._then("repartition", terms.each(terms.column, (numPartitions, *cols)), detail=(0, False))

    def repartitionByRange(self, numPartitions: int | Columns, *cols: Columns) -> DataFrame:
        """Puts ranges of these columns into at most so many partitions. The number may be left out."""
        if isinstance(numPartitions, int):
            return self.sort(*cols).coalesce(numPartitions)
        return self.sort(numPartitions, *cols)

    def coalesce(self, numPartitions: int) -> DataFrame:
        """Merges neighbouring partitions into at most so many, keeping the order."""
        return self._then("repartition", detail=(_partition_count(numPartitions), True))

    def hint(self, name: str, *parameters: Any) -> DataFrame:
        """Follows the hints "broadcast", "coalesce" and "repartition". The others only steer Spark's planner."""
        if name.lower() in ("broadcast", "broadcastjoin", "mapjoin"):
            return self._then("broadcast")
        method: Callable[..., DataFrame] = self.coalesce if name.lower() == "coalesce" else self.repartition
        return method(*parameters) if name.lower() in ("coalesce", "repartition") and parameters else self

    def describe(self, *cols: Names) -> DataFrame:
        """The count, mean, standard deviation, minimum and maximum of numeric and string columns."""
        return self._then(
            "summary", keys=terms.each(terms.column, cols), names=["count", "mean", "stddev", "min", "max"]
        )

    def summary(self, *statistics: Names) -> DataFrame:
        """Statistics such as "mean" or "90%" of numeric and string columns. By default, `describe` and quartiles."""
        usual = ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]
        return self._then("summary", names=terms.unpacked(statistics) or usual)

    def toJSON(self, use_unicode: bool = True) -> JsonLines:
        """Each row as a JSON object."""
        return JsonLines(self._then("select", [terms.call("to_json", terms.call("struct", Term("star")))]))

    @property
    def write(self) -> DataFrameWriter:
        """A new writer of files and tables."""
        return DataFrameWriter(self)

    def writeTo(self, table: str) -> DataFrameWriterV2:
        """A writer of one table of the warehouse."""
        from nohassle.sql.changes import DataFrameWriterV2

        return DataFrameWriterV2(self, table)

    def mergeInto(self, table: str, condition: Column) -> MergeIntoWriter:
        """Starts a merge of these rows into a table of the warehouse."""
        from nohassle.sql.changes import MergeIntoWriter

        return MergeIntoWriter(self, table, condition)

    @property
    def na(self) -> DataFrameNaFunctions:
        """Methods for missing values."""
        return DataFrameNaFunctions(self)

    @property
    def stat(self) -> DataFrameStatFunctions:
        """Methods for statistics."""
        return DataFrameStatFunctions(self)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Names | None = None) -> DataFrame:
        """The same as `na.drop`."""
        return self.na.drop(how, thresh, subset)

    def fillna(self, value: Scalar | Mapping[str, Scalar], subset: Names | None = None) -> DataFrame:
        """The same as `na.fill`."""
        return self.na.fill(value, subset)

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Names | None = None) -> DataFrame:
        """The same as `na.replace`."""
        return self.na.replace(to_replace, value, subset)

    def approxQuantile(self, col: Names, probabilities: Sequence[float], relativeError: float) -> list[Any]:
        """The same as `stat.approxQuantile`."""
        return self.stat.approxQuantile(col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """The same as `stat.corr`."""
        return self.stat.corr(col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        """The same as `stat.cov`."""
        return self.stat.cov(col1, col2)

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        """The same as `stat.crosstab`."""
        return self.stat.crosstab(col1, col2)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        """The same as `stat.freqItems`."""
        return self.stat.freqItems(cols, support)

    def sampleBy(self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        """The same as `stat.sampleBy`."""
        return self.stat.sampleBy(col, fractions, seed)
