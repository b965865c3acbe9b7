"""Values that functions share."""

from __future__ import annotations

from types import GenericAlias

from nohassle import pickling
from nohassle.errors import error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class Broadcast:
    """A copy of a value. It is a plain attribute, so look-ups in it compile, and it travels with the function."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(self, value: Any) -> None:
        self.value = pickling.copy(value)

    def unpersist(self, blocking: bool = False) -> None:
        """Accepted; workers keep it only for a job."""

    def destroy(self, blocking: bool = False) -> None:
        """Frees the value for good."""
        vars(self).pop("value", None)

    def __getattr__(self, name: str) -> NoReturn:
        raise error("BROADCAST_DESTROYED", "the broadcast was destroyed") if name == "value" else AttributeError(name)
