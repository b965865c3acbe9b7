"""Column, an expression. It belongs to no session, unless it was taken from a DataFrame."""

from __future__ import annotations

from nohassle.errors import error, not_implemented, wrong_class
from nohassle.sql import terms, types
from nohassle.sql.terms import Term
from nohassle.sql.window import WindowSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, NoReturn

    from nohassle.sql.dataframe import DataFrame
    from nohassle.sql.hints import Operand


def _unary(name: str, doc: str = "") -> Callable[[Column], Column]:
    def method(self: Column) -> Column:
        return Column(terms.call(name, self._term))

    method.__doc__ = doc
    return method


def _binary(name: str, doc: str = "", swapped: bool = False) -> Callable[[Column, Operand], Column]:
    def method(self: Column, other: Operand) -> Column:
        operands = [self._term, terms.value(other)]
        return Column(terms.call(name, *(reversed(operands) if swapped else operands)))

    method.__doc__ = doc
    return method


def _ordering(descending: bool, nulls_first: bool) -> Callable[[Column], Column]:
    def method(self: Column) -> Column:
        return Column(terms.ordered(self._term, descending, nulls_first))

    method.__doc__ = f"Sorts {'down' if descending else 'up'}wards, with nulls {'first' if nulls_first else 'last'}."
    return method


class Column(terms.Expression):
    """An expression, such as `F.col("price") * 2`. Combine conditions with `&`, `|` and `~`."""

    __slots__ = ()

    __neg__ = _unary("negative")
    __invert__ = _unary("not")
    __add__ = _binary("+")
    __sub__ = _binary("-")
    __mul__ = _binary("*")
    __truediv__ = _binary("/")
    __mod__ = _binary("%")
    __pow__ = _binary("power")
    __and__ = _binary("and")
    __or__ = _binary("or")
    __radd__ = _binary("+")
    __rsub__ = _binary("-", swapped=True)
    __rmul__ = _binary("*")
    __rtruediv__ = _binary("/", swapped=True)
    __rmod__ = _binary("%", swapped=True)
    __rpow__ = _binary("power", swapped=True)
    __rand__ = _binary("and")
    __ror__ = _binary("or")
    __eq__ = _binary("=")  # type: ignore[assignment]
    __ne__ = _binary("!=")  # type: ignore[assignment]
    __lt__ = _binary("<")
    __le__ = _binary("<=")
    __gt__ = _binary(">")
    __ge__ = _binary(">=")
    __array_ufunc__ = None  # Makes a NumPy number on the left defer to us.

    eqNullSafe = _binary("<=>", "Equality under which two nulls are equal. It is never null.")
    bitwiseAND = _binary("&", "The bits set in both.")
    bitwiseOR = _binary("|", "The bits set in either.")
    bitwiseXOR = _binary("^", "The bits set in just one.")
    contains = _binary("contains", "Whether the other string is a part of this one.")
    startswith = _binary("startswith", "Whether this string starts with the other.")
    endswith = _binary("endswith", "Whether this string ends with the other.")
    like = _binary("like", "Whether it matches a pattern in which % is any text and _ any character.")
    ilike = _binary("ilike", "`like`, ignoring case.")
    rlike = _binary("rlike", "Whether a regular expression matches a part of it.")
    isNull = _unary("isnull", "Whether it is null.")
    isNotNull = _unary("isnotnull", "Whether it is not null.")
    isNaN = _unary("isnan", "Whether it is NaN.")
    asc = asc_nulls_first = _ordering(False, True)
    asc_nulls_last = _ordering(False, False)
    desc = desc_nulls_last = _ordering(True, False)
    desc_nulls_first = _ordering(True, True)

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        """Names the column, or each of the columns of a generator such as posexplode."""
        if metadata:
            raise not_implemented("column metadata")
        if not alias or not all(isinstance(name, str) for name in alias):
            raise error("NOT_STR", "an alias is one or more str")
        return Column(terms.alias(self._term.args[0] if self._term.kind == "alias" else self._term, *alias))

    name = alias

    def cast(self, dataType: types.DataType | str) -> Column:
        """Converts to a type, failing on a value that it cannot hold."""
        return Column(Term("cast", [self._term], detail=(types.parse(dataType)._describe(), False)))

    astype = cast

    def try_cast(self, dataType: types.DataType | str) -> Column:
        """Converts to a type, giving null for a value that it cannot hold."""
        return Column(Term("cast", [self._term], detail=(types.parse(dataType)._describe(), True)))

    def between(self, lowerBound: Operand, upperBound: Operand) -> Column:
        """Whether it lies between the bounds, which count."""
        return (self >= lowerBound) & (self <= upperBound)

    def isin(self, *cols: Operand | Iterable[Operand] | DataFrame) -> Column:
        """Whether it equals one of the values, or one of the rows of a DataFrame."""
        from nohassle.sql.dataframe import DataFrame

        if len(cols) == 1 and isinstance(cols[0], DataFrame):
            compared = self._term.args if self._is_call("struct") else [self._term]
            return Column(Term("in_query", compared, detail=(cols[0]._relation,)))
        return Column(terms.call("in", self._term, *terms.each(terms.value, cols)))

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        """`length` characters from a position that counts from 1."""
        return Column(terms.call("substr", self._term, terms.value(startPos), terms.value(length)))

    def getItem(self, key: Operand) -> Column:
        """An element of an array, counting from 0, or the value of a map's key."""
        return Column(Term("extract", [self._term, terms.value(key)]))

    def getField(self, name: str | Column) -> Column:
        """A field of a struct."""
        return self.getItem(name)

    def withField(self, fieldName: str, col: Column) -> Column:
        """The struct with a field added or replaced. Dots in the name lead into inner structs."""
        first, *rest = terms.split_name(fieldName)
        return self._with_field([first, *rest], terms.only_column("col", col))

    def _with_field(self, path: list[str], value: Term) -> Column:
        if len(path) > 1:
            value = self[path[0]]._with_field(path[1:], value)._term
        return Column(terms.call("with_field", self._term, terms.value(path[0]), value))

    def dropFields(self, *fieldNames: str) -> Column:
        """The struct without these fields. Dots in a name lead into inner structs."""
        result = self
        for name in fieldNames:
            result = result._without_field(terms.split_name(name))
        return result

    def _without_field(self, path: list[str]) -> Column:
        if len(path) > 1:
            return self._with_field(path[:1], self[path[0]]._without_field(path[1:])._term)
        return Column(terms.call("drop_fields", self._term, terms.value(path[0])))

    def when(self, condition: Column, value: Operand) -> Column:
        """Adds a branch to `F.when`."""
        return self._extend_case("when", terms.only_column("condition", condition), terms.value(value))

    def otherwise(self, value: Operand) -> Column:
        """The value of `F.when` where no condition holds."""
        return self._extend_case("otherwise", terms.value(value))

    def _extend_case(self, method: str, *more: Term) -> Column:
        if not self._is_call("case") or len(self._term.args) % 2 == 1:
            raise error("ILLEGAL_ARGUMENT", f"{method}() must follow when(), and cannot follow otherwise()")
        return Column(terms.call("case", *self._term.args, *more))

    def _is_call(self, name: str) -> bool:
        return self._term.kind == "call" and self._term.names == (name,)

    def over(self, window: WindowSpec) -> Column:
        """Computes this aggregate or window function for each row, over the rows of its window."""
        if not isinstance(window, WindowSpec):
            raise wrong_class("NOT_WINDOWSPEC", "window", "a WindowSpec, such as Window.partitionBy() gives", window)
        return Column(Term("window", [self._term], detail=(window._partition, window._order, window._frame)))

    def outer(self) -> Column:
        """Marks a column of the query around a subquery."""
        return Column(Term("outer", [self._term]))

    def transform(self, f: Callable[[Column], Column]) -> Column:
        """`f(self)`, for chaining."""
        return f(self)

    def __getitem__(self, key: Operand | slice) -> Column:
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise error("SLICE_WITH_STEP", "a slice of a Column is [position:length], with no step")
        return self.substr(key.start, key.stop)

    def __getattr__(self, item: str) -> Column:
        if item.startswith(("__", "_repr_", "_ipython_")) or item == "_term":
            raise AttributeError(item)
        return self.getField(item)

    def __bool__(self) -> NoReturn:
        raise error(
            "CANNOT_CONVERT_COLUMN_INTO_BOOL", "a Column is not true or false; use & for and, | for or and ~ for not"
        )

    def __iter__(self) -> NoReturn:
        raise error("NOT_ITERABLE", "a Column is not iterable")

    def __contains__(self, item: object) -> NoReturn:
        raise error("VALUE_NOT_ALLOWED", "`in` does not work on a Column; use contains(), isin() or array_contains()")

    def __copy__(self) -> Column:
        return self

    def __deepcopy__(self, memo: object) -> Column:
        return self

    def __repr__(self) -> str:
        return f"Column<'{self._term}'>"
