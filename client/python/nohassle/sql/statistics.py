"""`df.stat`: statistics, each a short query."""

from __future__ import annotations

from nohassle.errors import error
from nohassle.sql import terms
from nohassle.sql.column import Column
from nohassle.sql.functions import _special as F
from nohassle.sql.types import NumericType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.hints import ColumnOrName, Names

_LEAST_SUPPORT = 1e-4
_MOST_ACCURACY = 2**31 - 1


class DataFrameStatFunctions:
    """Statistics of the columns of a DataFrame."""

    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def _doubles(self, names: Sequence[str]) -> list[Column]:
        for field in self.df.select(*names).schema:
            if not isinstance(field.dataType, NumericType):
                raise error("ILLEGAL_ARGUMENT", f"the column {field.simpleString()} is not numeric")
        return [F.col(name).cast("double") for name in names]

    def _of_pair(self, function: str, names: Sequence[str], if_undefined: float) -> float:
        """As in Spark, a null counts as zero."""
        filled = [F._call_built_in("coalesce", column, F.lit(0.0)) for column in self._doubles(names)]
        row = self.df.agg(F._call_built_in(function, *filled)).first()
        return if_undefined if row is None or row[0] is None else float(row[0])

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Pearson's correlation of two columns."""
        if method not in (None, "pearson"):
            raise error("VALUE_NOT_PEARSON", f'the only method is "pearson", not {method!r}')
        return self._of_pair("corr", [col1, col2], float("nan"))

    def cov(self, col1: str, col2: str) -> float:
        """The sample covariance of two columns."""
        return self._of_pair("covar_samp", [col1, col2], 0.0)

    def approxQuantile(self, col: Names, probabilities: Sequence[float], relativeError: float) -> list[Any]:
        """The values at these ranks, from 0 to 1, ignoring nulls and NaN. For a list of columns, a list for each."""
        if relativeError < 0 or not all(0 <= probability <= 1 for probability in probabilities):
            raise error("VALUE_OUT_OF_BOUNDS", "probabilities are from 0 to 1, and the error is not negative")
        ranks = F.lit([float(probability) for probability in probabilities])
        accuracy = F.lit(int(min(1 / relativeError + 1, _MOST_ACCURACY)) if relativeError else _MOST_ACCURACY)
        columns = [F.when(~column.isNaN(), column) for column in self._doubles(terms.unpacked([col]))]
        row = self.df.agg(
            *(F._call_built_in("percentile_approx", column, ranks, accuracy) for column in columns)
        ).first()
        quantiles = [found or [] for found in row or [None] * len(columns)]
        return quantiles[0] if isinstance(col, str) else quantiles

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        """Counts each pair of values, with a row for each value of `col1` and a column for each of `col2`."""
        down, across = (
            F._call_built_in("coalesce", F.col(name).cast("string"), F.lit("null")) for name in (col1, col2)
        )
        pairs = self.df.select(down.alias(f"{col1}_{col2}"), across.alias("across"))
        return pairs.groupBy(1).pivot("across").count().fillna(0)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        """One row with, for each column, its 1 / `support` commonest values; by default, 100.

        As in Spark, they hold every value that fills that share of the rows, and may hold rarer ones.
        """
        if support is not None and not _LEAST_SUPPORT <= support <= 1:
            raise error("ILLEGAL_ARGUMENT", f"the support is from {_LEAST_SUPPORT} to 1, not {support}")
        most = int(1 / (support or 0.01))
        result = self.df.sparkSession.range(1).select()
        for name in cols:
            frequent = self.df.groupBy(F.col(name).alias("item")).count().sort(-2, 1).limit(most)
            # The struct keeps a null item, which collect_list would drop.
            items = F._call_built_in("collect_list", F.struct("item"))["item"]
            result = result.crossJoin(frequent.agg(items.alias(f"{name}_freqItems")))
        return result

    def sampleBy(self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        """Samples the rows of each value of a column by its own fraction. Other values are dropped."""
        if not all(0 <= fraction <= 1 for fraction in fractions.values()):
            raise error("ILLEGAL_ARGUMENT", "fractions are from 0 to 1")
        key, share = Column(terms.column(col)), F.when(F.lit(False), 0.0)
        for value, fraction in fractions.items():
            share = share.when(key.eqNullSafe(value), float(fraction))
        return self.df.where(F.rand(seed) < share)
