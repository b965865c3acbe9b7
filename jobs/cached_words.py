"""Keeps word counts in a cache:  nhctl submit jobs/cached_words.py jobs/data/sample.txt CACHE

A second run reads the cache and skips the counting, unless the input or one of these functions has changed.
"""

import sys
from operator import add

from nohassle import TextSource

if len(sys.argv) != 3:
    print("usage: cached_words.py IN CACHE", file=sys.stderr)
    sys.exit(2)

COMMON = {"a", "and", "the", "to"}


def rare_words(line: str) -> list[str]:
    return [word for word in line.lower().split() if word not in COMMON]


counts = TextSource(sys.argv[1]).flat_map(rare_words).map(lambda word: (word, 1)).reduce_by_key(add).cache(sys.argv[2])
for word, count in counts.sort(lambda pair: pair[1], ascending=False).take(3):
    print(word, count)
