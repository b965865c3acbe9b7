"""The seeds of the random tests."""

import os


def seeds(count):
    """The first `count`, unless SEEDS=FIRST:END names others."""
    return range(*map(int, os.environ.get("SEEDS", f"0:{count}").split(":")))
