"""Names for annotations. Only the type checker imports this module."""

import datetime
import decimal
import os
from collections.abc import Sequence
from typing import TypeAlias

from nohassle.sql.column import Column

Scalar: TypeAlias = bool | int | float | str | bytes | decimal.Decimal | datetime.date | datetime.timedelta | None
Operand: TypeAlias = Column | Scalar | Sequence["Operand"]
ColumnOrName: TypeAlias = Column | str
Columns: TypeAlias = ColumnOrName | Sequence[ColumnOrName]
Keys: TypeAlias = ColumnOrName | int | Sequence[ColumnOrName | int]
Names: TypeAlias = str | Sequence[str]
Path: TypeAlias = str | os.PathLike[str]
Option: TypeAlias = bool | int | float | str | None
