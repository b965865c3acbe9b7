"""Changing the rows of a warehouse's table: SQLFrame's update, delete and merge, and Spark's mergeInto and writeTo."""

from __future__ import annotations

from nohassle.errors import error, not_implemented, unavailable
from nohassle.sql import terms
from nohassle.sql.dataframe import DataFrame
from nohassle.sql.row import Row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any, Self, TypeAlias

    from _nohassle import MergeClause

    from nohassle.sql.column import Column
    from nohassle.sql.terms import Term

    Condition: TypeAlias = Column | str | bool
    Assignments: TypeAlias = Mapping[Any, Any]


def _condition(condition: Condition) -> Term:
    return terms.sql(condition) if isinstance(condition, str) else terms.value(condition)


class _When:
    """One clause of a merge, which is given one action."""

    _case: str

    def __init__(self, condition: Condition | None = None) -> None:
        self._condition = () if condition is None else (_condition(condition),)
        self._clause: MergeClause | None = None

    def _then(self, verb: str, assignments: Assignments | None = None) -> Self:
        if self._clause is not None:
            raise error("CANNOT_SET_TOGETHER", f"{type(self).__name__} has an action already")
        if assignments is not None and not assignments:
            raise error("CANNOT_BE_EMPTY", f"an {verb} needs at least one column")
        columns = tuple(map(terms.column, assignments or ()))
        values = tuple(map(terms.operand, assignments.values() if assignments else ()))
        self._clause = (self._case, verb, self._condition, columns, values)
        return self

    def _finished(self) -> MergeClause:
        if self._clause is None:
            raise error("NO_MERGE_ACTION_SPECIFIED", f"{type(self).__name__} has no action")
        return self._clause


class _WhenInTarget(_When):
    def update(self, set_: Assignments) -> Self:
        """Sets columns to Columns or literals. As everywhere, a str names a column; text is `lit("text")`."""
        return self._then("update", set_)

    def delete(self) -> Self:
        """Deletes the row."""
        return self._then("delete")


class WhenMatched(_WhenInTarget):
    """For a row of the table that a row of the source matches."""

    _case = "matched"

    def update_all(self) -> Self:
        """Sets each column to the source's column of that name."""
        return self._then("update")


class WhenNotMatched(_When):
    """For a row of the source that matches none of the table."""

    _case = "not_matched"

    def insert(self, values: Assignments) -> Self:
        """Inserts a row with these values, and the defaults of the other columns."""
        return self._then("insert", values)

    def insert_all(self) -> Self:
        """Inserts a row with the source's columns, by name."""
        return self._then("insert")


class WhenNotMatchedBySource(_WhenInTarget):
    """For a row of the table that no row of the source matches."""

    _case = "not_matched_by_source"


class LazyExpression:
    """A change that has not been made yet."""

    def __init__(
        self, table: DataFrame, clauses: Iterable[_When], source: tuple[DataFrame, Term] | None = None
    ) -> None:
        self._table = table
        self._clauses = tuple(clause._finished() for clause in clauses)
        self._source = source

    def execute(self) -> list[Row]:
        """Makes it, in one transaction. The one row says how many rows were changed."""
        source = () if self._source is None else (self._source[0]._relation, (self._source[1],))
        alias = self._table._alias if isinstance(self._table, Table) else None
        count = self._table._engine.merge_rows(self._table._relation, alias, self._clauses, *source)
        return [Row(num_affected_rows=count)]


class Table(DataFrame):
    """What `spark.table` gives for a table of a warehouse: a DataFrame whose rows can also be changed."""

    _alias: str | None = None

    def alias(self, alias: str) -> Table:
        """The same table, under a name for conditions to use."""
        table = Table(self._session, super().alias(alias)._relation)
        table._alias = alias
        return table

    def update(self, set_: Assignments, where: Condition | None = None) -> LazyExpression:
        """Sets columns in the rows where the condition is true, or in all, once `execute()` is called."""
        return LazyExpression(self, [WhenNotMatchedBySource(where).update(set_)])

    def delete(self, where: Condition | None = None) -> LazyExpression:
        """Deletes the rows where the condition is true, or all, once `execute()` is called."""
        return LazyExpression(self, [WhenNotMatchedBySource(where).delete()])

    def merge(
        self, other_df: DataFrame, condition: Condition | Sequence[Condition], clauses: Iterable[_When]
    ) -> LazyExpression:
        """Applies to each row the first clause that fits it, once `execute()` is called.

        The condition may be several, which must all hold. A name of a column of both sides means that they are equal.
        """
        shared = {name.lower() for name in self.columns} & {name.lower() for name in other_df.columns}
        parts = [
            (self[f"`{part}`"] == other_df[f"`{part}`"])._term
            if isinstance(part, str) and part.lower() in shared
            else _condition(part)
            for part in terms.unpacked([condition])
        ]
        if not parts:
            raise error("CANNOT_BE_EMPTY", "a merge needs a condition")
        both = parts[0]
        for part in parts[1:]:
            both = terms.call("and", both, part)
        return LazyExpression(self, clauses, (other_df, both))


class _Action:
    """What a clause of a MergeIntoWriter can do."""

    def __init__(self, writer: MergeIntoWriter, clause: _When) -> None:
        self._writer = writer
        self._when = clause

    def _then(self, verb: str, assignments: Assignments | None = None) -> MergeIntoWriter:
        self._writer._clauses.append(self._when._then(verb, assignments))
        return self._writer


class _TargetAction(_Action):
    def update(self, assignments: Assignments) -> MergeIntoWriter:
        return self._then("update", assignments)

    def updateAll(self) -> MergeIntoWriter:
        if not isinstance(self._when, WhenMatched):
            raise error("UNRESOLVED_COLUMN", "no row of the source has values for a row that none matches")
        return self._then("update")

    def delete(self) -> MergeIntoWriter:
        return self._then("delete")


class _SourceAction(_Action):
    def insert(self, assignments: Assignments) -> MergeIntoWriter:
        return self._then("insert", assignments)

    def insertAll(self) -> MergeIntoWriter:
        return self._then("insert")


class MergeIntoWriter:
    """What `df.mergeInto` gives."""

    def __init__(self, df: DataFrame, table: str, condition: Column) -> None:
        self._source = (df, terms.only_column("condition", condition))
        self._table = table
        self._clauses: list[_When] = []

    def whenMatched(self, condition: Column | None = None) -> _TargetAction:
        """Starts a clause; see WhenMatched."""
        return _TargetAction(self, WhenMatched(condition))

    def whenNotMatched(self, condition: Column | None = None) -> _SourceAction:
        """Starts a clause; see WhenNotMatched."""
        return _SourceAction(self, WhenNotMatched(condition))

    def whenNotMatchedBySource(self, condition: Column | None = None) -> _TargetAction:
        """Starts a clause; see WhenNotMatchedBySource."""
        return _TargetAction(self, WhenNotMatchedBySource(condition))

    def merge(self) -> None:
        """Makes the change, in one transaction."""
        table = self._source[0].sparkSession.table(self._table)
        if not isinstance(table, Table):
            raise error("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", f'"{self._table}" is a temporary view')
        LazyExpression(table, self._clauses, self._source).execute()

    withSchemaEvolution = unavailable("MergeIntoWriter.withSchemaEvolution")


class DataFrameWriterV2:
    """What `df.writeTo` gives. Columns are matched by name."""

    def __init__(self, df: DataFrame, table: str) -> None:
        self._frame = df
        self._name = tuple(terms.split_name(table))

    def _save(self, mode: str, must_exist: bool) -> None:
        self._frame._engine.save_table(self._frame._relation, self._name, mode, "names", must_exist)

    def create(self) -> None:
        """Makes a new table."""
        self._save("error", False)

    def replace(self) -> None:
        """Replaces the rows, and the columns that differ, of a table that exists."""
        self._save("replace", True)

    def createOrReplace(self) -> None:
        """Either of the two."""
        self._save("replace", False)

    def append(self) -> None:
        """Adds rows to a table that exists."""
        self._save("append", True)

    def overwrite(self, condition: Column) -> None:
        """Replaces all rows. The condition must be `lit(True)`."""
        term = terms.only_column("condition", condition)
        if term.kind != "literal" or str(term) != "True":
            raise not_implemented("overwriting only some rows with DataFrameWriterV2")
        self._save("overwrite", True)

    clusterBy = unavailable("DataFrameWriterV2.clusterBy")
    option = options = unavailable("DataFrameWriterV2.option")
    overwritePartitions = unavailable("DataFrameWriterV2.overwritePartitions")
    partitionedBy = unavailable("DataFrameWriterV2.partitionedBy")
    tableProperty = unavailable("DataFrameWriterV2.tableProperty")
    using = unavailable("DataFrameWriterV2.using")
