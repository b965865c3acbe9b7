"""Python functions as functions of columns.

A call holds both the function's compiled form and a body for CPython. The binder chooses between them by the types of
the arguments, and the extension runs an action again with the latter if the former raises (query/udfs.h).
"""

from __future__ import annotations

import copy
import functools
from types import FunctionType

import _nohassle

from nohassle import pickling, shipping
from nohassle.errors import error, not_implemented, unavailable, wrong_class
from nohassle.mapreduce import reading
from nohassle.sql import terms, types, udf_results
from nohassle.sql.column import Column
from nohassle.sql.terms import Term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any, Self

    from _nohassle import Rows

    from nohassle.sql.hints import ColumnOrName
    from nohassle.sql.session import Session

__all__ = ["UDFRegistration", "UserDefinedFunction"]

_HAS_VARARGS = 0x04
_USUAL_ARITIES = (1, 2, 3)


class _RowByRow:
    """The body that calls a function for each row."""

    def __init__(self, function: Callable[..., Any], name: str, result: types.DataType) -> None:
        self._function = function
        self._name = name
        self._result = result

    def __call__(self, rows: Rows) -> Rows:
        if len(rows.schema()[1]) == 1:
            results = list(_nohassle.Step(_nohassle.Items([rows], "value"), "map", self._function, self._name))
        else:
            results = self._of_several(_nohassle.Items([rows], "tuple"))
        return udf_results.load(results, self._result)

    def _of_several(self, records: Iterable[tuple[Any, ...]]) -> list[Any]:
        function, results = self._function, []
        for record in records:
            try:
                results.append(function(*record))
            except Exception as failure:
                shipping.blame(failure, self._name, record)
                raise
        return results


def _arities(function: object) -> Sequence[int]:
    """The numbers of arguments for which to compile a function whose calls are not known yet."""
    if type(function) is not FunctionType or function.__code__.co_flags & _HAS_VARARGS:
        return _USUAL_ARITIES
    most = function.__code__.co_argcount
    return range(most - len(function.__defaults__ or ()), most + 1)


class UserDefinedFunction:
    """What `udf` gives. Calling it on columns gives a Column."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: types.DataType | str = "string",
        name: str | None = None,
        *,
        deterministic: bool = True,
    ) -> None:
        if not callable(func):
            raise wrong_class("NOT_CALLABLE", "func", "a function", func)
        if not isinstance(returnType, types.DataType | str):
            raise wrong_class("NOT_DATATYPE_OR_STR", "returnType", "a DataType or a str", returnType)
        self.func = func
        self.returnType = types.parse(returnType)
        self.deterministic = deterministic
        self.__name__ = name or str(getattr(func, "__name__", type(func).__name__))
        self.__doc__ = func.__doc__
        self._frozen: Callable[..., Any] | None = None
        self._body: shipping.Scalar | None = None
        self._compiled: dict[int, Term | str] = {}

    def asNondeterministic(self) -> Self:
        """Says that two calls with the same arguments may differ."""
        self.deterministic = False
        return self

    def _renamed(self, name: str) -> Self:
        other = copy.copy(self)
        other.__name__, other._frozen, other._body, other._compiled = name, None, None, {}
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Another function may capture it, for its `func`."""
        return vars(self) | {"_frozen": None, "_body": None, "_compiled": {}}

    def _freeze(self) -> Callable[..., Any]:
        """PySpark pickles a function when it is first used, and so never sees later changes to what it captures."""
        if self._frozen is None:
            try:
                self._frozen = pickling.copy(self.func)
            except Exception:  # It can still run in this process.
                self._frozen = self.func
        return self._frozen

    def _make_body(self) -> shipping.Scalar:
        return _RowByRow(self._freeze(), self.__name__, self.returnType)

    def _compile(self, arity: int) -> Term | str:
        """A lambda, or the reason why there is none."""
        names = [f"argument {i}" for i in range(arity)]
        try:
            found = reading.read(self._freeze(), [terms.exact(name) for name in names])
        except reading.NotCompiled as refusal:
            return str(refusal)
        if found.captures and self._frozen is self.func:
            return "it reads a value that may change, and that is not copied with it"
        like = Term("cast", [terms.value(None)], detail=(self.returnType._describe(), False))
        return Term("lambda", [terms.call("py.to_spark", found.term, like)], names)

    def _term(self, args: Sequence[Term], arities: Sequence[int]) -> Term:
        if self._body is None or not self.deterministic:
            self._body = self._make_body()
        self._compiled.update((arity, self._compile(arity)) for arity in arities if arity not in self._compiled)
        forms = [self._compiled[arity] for arity in arities]
        reason = next((form for form in forms if isinstance(form, str)), "it is given another number of arguments")
        lambdas = tuple(form for form in forms if isinstance(form, Term))
        call = shipping.call(self.__name__, self._body, args, self.returnType._describe())
        return Term(call.kind, call.args, call.names, (*call.detail, lambdas, reason))

    def _by_position(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> Sequence[Any]:
        import inspect

        bound = inspect.signature(self.func).bind(*args, **keywords)
        if bound.kwargs:
            raise not_implemented("a UDF's keyword argument that cannot be given by position")
        return bound.args

    def __call__(self, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        given = [terms.column(arg) for arg in (self._by_position(args, kwargs) if kwargs else args)]
        has_star = any(arg.kind == "star" for arg in given)
        return Column(self._term(given, _arities(self.func) if has_star else [len(given)]))


def define(kind: Callable[..., UserDefinedFunction], f: Any, returnType: Any) -> Any:
    """A UDF or, without a function, a decorator. Then the type may stand in the function's place."""
    if f is None or isinstance(f, str | types.DataType):
        return functools.partial(kind, returnType=returnType if f is None else f)
    return kind(f, returnType)


class UDFRegistration:
    """`spark.udf`."""

    def __init__(self, sparkSession: Session) -> None:
        self.sparkSession = sparkSession

    def register(
        self, name: str, f: Callable[..., Any], returnType: types.DataType | str | None = None
    ) -> UserDefinedFunction:
        """Lets SQL text call a function or a UDF. The name hides a built-in or earlier function, in any case."""
        if not isinstance(f, UserDefinedFunction):
            udf = UserDefinedFunction(f, "string" if returnType is None else returnType, name)
        elif returnType is None:
            udf = f._renamed(name)
        else:
            raise error("CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF", "`f` is a UDF already, and has its own type")
        self.sparkSession._engine.register_udf(udf._term((), _arities(udf.func)))
        return udf

    registerJavaFunction = unavailable("registerJavaFunction")
    registerJavaUDAF = unavailable("registerJavaUDAF")
