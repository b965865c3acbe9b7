"""A digest of a value that changes whenever its behaviour can."""


class NoFingerprint(Exception):
    """The value holds state that cannot be seen, so nothing computed from it can be trusted later."""


def fingerprint(value: object) -> bytes:
    raise NoFingerprint("its state cannot be seen")
