"""`spark.sql("... {name} ...", name=...)`. Values become parameters, so none of them is ever read as SQL."""

from __future__ import annotations

import os
from string import Formatter
from typing import TYPE_CHECKING, Any

from nohassle.errors import error
from nohassle.sql.column import Column
from nohassle.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from nohassle.sql.session import Session


class _Template(Formatter):
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.views: dict[DataFrame, str] = {}
        self._prefix = "_" + os.urandom(8).hex()

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, DataFrame):
            return self.views.setdefault(value, f"{self._prefix}_{len(self.views)}")
        if isinstance(value, Column):
            if value._term.kind != "column":
                raise error("VALUE_NOT_PLAIN_COLUMN_REFERENCE", f"{value!r} is not simply a column")
            return ".".join("`" + name.replace("`", "``") + "`" for name in value._term.names)
        if isinstance(value, list | tuple | set):
            return f"({', '.join(self.format_field(item, '') for item in value)})"
        marker = f"{self._prefix}_{len(self.values)}"
        self.values[marker] = value
        return f":{marker}"


def run_template(session: Session, query: str, args: Any, fields: dict[str, Any]) -> DataFrame:
    template = _Template()
    text = template.format(query, **fields)
    if template.values:
        if args and not isinstance(args, dict):
            raise error("CANNOT_SET_TOGETHER", "a query cannot take both {name} values and ? markers")
        args = {**(args or {}), **template.values}
    try:
        for frame, name in template.views.items():
            session._engine.create_view(frame._relation, name, False, False)
        return session.sql(text, args)
    finally:
        for name in template.views.values():
            session._engine.drop_view(name, False)
