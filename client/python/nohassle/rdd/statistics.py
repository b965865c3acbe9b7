"""What RDD.stats gives."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class StatCounter:
    """The count, mean, spread and range of some numbers, by Welford's method."""

    def __init__(self, values: Iterable[float] = ()) -> None:
        self.n, self.mu, self.m2 = 0, 0.0, 0.0
        self.maxValue, self.minValue = -math.inf, math.inf
        for value in values:
            delta = value - self.mu
            self.n += 1
            self.mu += delta / self.n
            self.m2 += delta * (value - self.mu)
            if value != value:
                self.maxValue = self.minValue = value
            self.maxValue, self.minValue = max(self.maxValue, float(value)), min(self.minValue, float(value))

    def count(self) -> int:
        return self.n

    def mean(self) -> float:
        return self.mu

    def sum(self) -> float:
        return self.n * self.mu

    def min(self) -> float:
        return self.minValue

    def max(self) -> float:
        return self.maxValue

    def variance(self) -> float:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> float:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> float:
        return math.sqrt(self.variance())

    def sampleStdev(self) -> float:
        return math.sqrt(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, float]:
        """As in PySpark, the spread is the sample's unless `sample` is set."""
        variance = self.variance() if sample else self.sampleVariance()
        plain = {name: getattr(self, name)() for name in ("count", "mean", "sum", "min", "max")}
        return plain | {"stdev": math.sqrt(variance), "variance": variance}

    def __repr__(self) -> str:
        return f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()}, max: {self.max()}, min: {self.min()})"
