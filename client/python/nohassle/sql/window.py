"""The windows that `Column.over` takes."""

from __future__ import annotations

from nohassle.sql import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nohassle.sql.hints import Columns
    from nohassle.sql.terms import Term

    Edge = tuple[str, Term | None, bool]

_LARGEST = 2**63 - 1


def _edge(offset: int) -> Edge:
    if abs(offset) >= _LARGEST:
        return "unbounded", None, offset < 0
    return ("offset", terms.value(abs(offset)), offset < 0) if offset else ("current", None, False)


class WindowSpec:
    """Which rows a window holds, and in what order. Each method gives a new one."""

    def __init__(
        self,
        partition: tuple[Term, ...] = (),
        order: tuple[Term, ...] = (),
        frame: tuple[bool, Edge, Edge] | None = None,
    ) -> None:
        self._partition = partition
        self._order = order
        self._frame = frame

    def partitionBy(self, *cols: Columns) -> WindowSpec:
        """Keeps each window to the rows that agree in these columns."""
        return WindowSpec(tuple(terms.each(terms.column, cols)), self._order, self._frame)

    def orderBy(self, *cols: Columns) -> WindowSpec:
        """Orders the rows. Unless a frame is given, a window then ends at the current row and its ties."""
        return WindowSpec(self._partition, tuple(terms.each(terms.column, cols)), self._frame)

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        """A frame by position: -1 is the row before, 1 the row after. Both ends count."""
        return WindowSpec(self._partition, self._order, (False, _edge(start), _edge(end)))

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        """A frame by how far the order key is from that of the current row. Both ends count."""
        return WindowSpec(self._partition, self._order, (True, _edge(start), _edge(end)))


class Window:
    """Starts a WindowSpec: `Window.partitionBy("user").orderBy("time")`."""

    unboundedPreceding = -_LARGEST - 1
    unboundedFollowing = _LARGEST
    currentRow = 0

    partitionBy = staticmethod(WindowSpec().partitionBy)
    orderBy = staticmethod(WindowSpec().orderBy)
    rowsBetween = staticmethod(WindowSpec().rowsBetween)
    rangeBetween = staticmethod(WindowSpec().rangeBetween)
