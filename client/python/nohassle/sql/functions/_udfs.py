"""Functions that make and call UDFs. What they need is imported only when they are used."""

from __future__ import annotations

from nohassle.errors import error
from nohassle.sql import terms
from nohassle.sql.column import Column

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from nohassle.sql.hints import ColumnOrName
    from nohassle.sql.types import DataType


class PandasUDFType:
    """The forms of a pandas_udf, for one without annotations."""

    SCALAR = 200
    GROUPED_MAP = 201
    GROUPED_AGG = 202
    SCALAR_ITER = 204


def udf(f: Any = None, returnType: DataType | str = "string", *, useArrow: bool | None = None) -> Any:
    """A Python function as a function of columns, or a decorator that makes one. `useArrow` has no effect."""
    from nohassle.sql.udf import UserDefinedFunction, define

    return define(UserDefinedFunction, f, returnType)


def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    """The same for a function of pandas Series, or of an iterator of them."""
    from nohassle.sql.pandas_udfs import PandasFunction
    from nohassle.sql.udf import define

    if not callable(f) and isinstance(returnType, int):
        returnType, functionType = None, returnType
    if returnType is None and (f is None or callable(f)):
        raise error("CANNOT_BE_NONE", "pandas_udf needs its `returnType`")
    return define(lambda func, returnType: PandasFunction(func, returnType, functionType), f, returnType)


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    """Calls a registered or built-in SQL function by its name."""
    return Column(terms.Term("routine", map(terms.operand, cols), [funcName]))


call_udf = call_function
