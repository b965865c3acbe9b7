"""The ways in which looking into a function fails."""


class NotCompiled(Exception):
    """The function stays in CPython. `reason` says why, as a clause such as "it calls print"."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class NoFingerprint(Exception):
    """The value holds state that cannot be seen, so nothing computed from it can be trusted later."""
