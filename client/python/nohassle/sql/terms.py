"""Expressions as the user wrote them, before any name is resolved. They mirror nh_term of query/syntax.h."""

from __future__ import annotations

import _nohassle

from nohassle.errors import error, wrong_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any


class Term:
    """Immutable. What `detail` holds for each kind is in the extension's draft_terms.c."""

    __slots__ = ("args", "detail", "kind", "names")

    def __init__(
        self, kind: str, args: Iterable[Term] = (), names: Iterable[str] = (), detail: tuple[Any, ...] = ()
    ) -> None:
        self.kind = kind
        self.args = tuple(args)
        self.names = tuple(names)
        self.detail = detail

    def __str__(self) -> str:
        args, name = [str(arg) for arg in self.args], ".".join(self.names)
        if self.kind == "literal":
            (constant,) = self.detail[0].records()[0]
            return "NULL" if constant is None else f"'{constant}'" if isinstance(constant, str) else str(constant)
        if self.kind == "alias":
            return f"{args[0]} AS {', '.join(self.names)}"
        if self.kind == "cast":
            return f"CAST({args[0]} AS {str(self.detail[0]).upper()})"
        if self.kind == "extract":
            return f"{args[0]}[{args[1]}]"
        if self.kind == "order":
            return f"{args[0]} {'DESC' if self.detail[0] else 'ASC'} NULLS {'FIRST' if self.detail[1] else 'LAST'}"
        if self.kind == "star":
            return ".".join([*self.names, "*"])
        return name if self.kind in ("column", "sql") else f"{name or self.kind}({', '.join(args)})"


class Expression:
    """What has a term: the base of Column, which this module cannot import."""

    __slots__ = ("_term",)

    def __init__(self, term: Term) -> None:
        if not isinstance(term, Term):
            raise wrong_class("NOT_COLUMN", "term", "made by col(), lit() or another function", term)
        self._term = term


class Gap:
    """An optional argument that was left out, and the value that it has if a later one is given."""

    def __init__(self, default: object) -> None:
        self.default = default


def split_name(name: str) -> list[str]:
    """The parts between dots. Backticks quote a part, in which two stand for one."""
    if not isinstance(name, str):
        raise wrong_class("NOT_STR", "name", "a str", name)
    if "." not in name and "`" not in name:
        return [name]
    import re

    part = r"`(?:[^`]|``)*+`|[^.`]++"
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*+", name):
        raise error("INVALID_ATTRIBUTE_NAME_SYNTAX", f'"{name}" is not a name; put backticks around one that has dots')
    return [text[1:-1].replace("``", "`") if text[0] == "`" else text for text in re.findall(part, name)]


def named(name: str, *origin: _nohassle.Relation) -> Term:
    """A column, "*" or "qualifier.*"."""
    parts = split_name(name)
    if name == "*" or name.endswith(".*"):
        return Term("star", names=parts[:-1])
    return Term("column", names=parts, detail=origin)


def exact(name: str) -> Term:
    """The column of just this name, in which dots and backticks mean nothing."""
    return Term("column", names=[name])


def position(index: int) -> Term:
    return Term("position", detail=(index,))


def value(item: Any) -> Term:
    """A Column, or a literal."""
    if isinstance(item, Expression):
        return item._term
    if isinstance(item, list | tuple):
        return Term("call", map(value, item), ["array"])
    if type(item).__module__ == "numpy":
        return _numpy_value(item)
    return Term("literal", detail=(_nohassle.load_literal(item),))


def _numpy_value(item: Any) -> Term:
    if item.ndim > 0:
        return value(list(item))
    kind = {"int8": "tinyint", "int16": "smallint", "int64": "bigint", "float32": "float"}.get(item.dtype.name)
    if item.dtype.kind in "mM":
        item = item.astype(f"{item.dtype.kind}8[us]")
    return Term("cast", [value(item.item())], detail=(kind, False)) if kind else value(item.item())


def operand(item: object) -> Term:
    """A Column, a column's name, or a literal that is not a str."""
    return named(item) if isinstance(item, str) else value(item)


def column(item: object) -> Term:
    """A Column or a column's name."""
    if not isinstance(item, Expression | str):
        raise wrong_class("NOT_COLUMN_OR_STR", "col", "a Column or a str", item)
    return operand(item)


def only_column(name: str, item: object) -> Term:
    if not isinstance(item, Expression):
        raise wrong_class("NOT_COLUMN", name, "a Column", item)
    return item._term


def unpacked(items: Sequence[Any]) -> list[Any]:
    """Variable arguments, which may instead be given as one collection."""
    return list(items[0] if len(items) == 1 and isinstance(items[0], list | tuple | set | frozenset) else items)


def each(convert: Callable[[Any], Term], items: Sequence[Any]) -> list[Term]:
    return [convert(item) for item in unpacked(items)]


def optional(convert: Callable[[Any], Term], item: object, gap: Gap | None = None) -> Term | Gap | None:
    return gap if item is None else convert(item)


def call(name: str, *args: Term | Gap | None, distinct: bool = False) -> Term:
    """A function of the catalog. Arguments that were left out at the end are dropped."""
    count = len(args)
    while count > 0 and not isinstance(args[count - 1], Term):
        count -= 1
    filled: list[Term] = []
    for arg in args[:count]:
        if arg is None:
            raise error("ARGUMENT_REQUIRED", f"{name} needs its argument {len(filled) + 1}, since a later one is given")
        filled.append(value(arg.default) if isinstance(arg, Gap) else arg)
    return Term("call", filled, [name], (distinct,))


def alias(term: Term, *names: str) -> Term:
    return Term("alias", [term], names)


def ordered(term: Term, descending: bool, nulls_first: bool) -> Term:
    return Term("order", term.args if term.kind == "order" else [term], detail=(descending, nulls_first))


def sql(text: str) -> Term:
    _nohassle.check_expression(text)
    return Term("sql", names=[text])


def seed_or_random(seed: int | None) -> int:
    import os

    return int.from_bytes(os.urandom(7)) if seed is None else int(seed)


def option_text(setting: object) -> str:
    """The value of an option or a setting as Spark spells it."""
    return str(setting).lower() if isinstance(setting, bool) else str(setting)
