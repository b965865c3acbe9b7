"""Functions of columns. A str names a column, except where PySpark takes it as a literal.

Most are generated from the C catalog into _catalog.py, which also gathers the ones written by hand.
"""

from nohassle.errors import error as _error
from nohassle.sql.functions._catalog import *  # noqa: F403
from nohassle.sql.functions._catalog import __all__ as __all__

TYPE_CHECKING = False

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _error("ATTRIBUTE_NOT_SUPPORTED", f"the function {name} does not exist or is not implemented in nohassle")
