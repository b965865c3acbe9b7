"""The order in which Spark goes through a dict of names. It shows in the columns of `agg({...})`, and scripts that go
on with `toDF` or `row[1]` depend on it.

The dict becomes a Java HashMap, and that a Scala Map, which from five entries on is a hash trie.
"""

from __future__ import annotations

import struct

_MASK = 0xFFFFFFFF
_SMALL_MAP = 4
_TRIE_BITS = 5


def _hash_code(name: str) -> int:
    code = 0
    for (unit,) in struct.iter_unpack(">H", name.encode("utf-16-be")):
        code = (code * 31 + unit) & _MASK
    return code


def _bucket(name: str) -> int:
    code = _hash_code(name)
    return (code ^ code >> 16) % 16


def _trie_hash(name: str) -> int:
    code = _hash_code(name)
    code = (code + ~(code << 9)) & _MASK
    code = (code ^ code >> 14) * 17 & _MASK
    return code ^ code >> 10


def _in_trie_order(names: list[str], shift: int = 0) -> list[str]:
    """A node lists the names that are alone in their slots, and then its branches."""
    if len(names) == 1 or shift >= _MASK.bit_length():
        return names
    slots: dict[int, list[str]] = {}
    for name in names:
        slots.setdefault((_trie_hash(name) >> shift) % 2**_TRIE_BITS, []).append(name)
    order = sorted(slots, key=lambda slot: (len(slots[slot]) > 1, slot))
    return [name for slot in order for name in _in_trie_order(slots[slot], shift + _TRIE_BITS)]


def in_spark_order(names: list[str]) -> list[str]:
    return sorted(names, key=_bucket) if len(names) <= _SMALL_MAP else _in_trie_order(names)
