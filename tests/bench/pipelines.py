"""Python pipelines, each beside the loop that one would write instead: pipelines.py NAME pipeline|loop INPUT.

Prints the seconds, and then a digest of the answer.
"""

import hashlib
import re
import struct
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from operator import add
from typing import Any

from nohassle import DataSource, TextSource

Answer = Iterable[tuple[Any, ...]]
REQUEST = re.compile(r'(\S+) \S+ \S+ \[[^\]]+\] "(\w+) (\S+) [^"]*" (\d{3}) (\d+)')
HEAVY_ITEMS = 20_000


def bytes_by_status(path: str) -> Answer:
    matches = TextSource(path).map(REQUEST.match).filter(lambda match: match is not None)
    return matches.map(lambda match: ((match[2], match[4]), int(match[5]))).reduce_by_key(add).tolist()


def bytes_by_status_in_a_loop(path: str) -> Answer:
    totals: defaultdict[tuple[str, str], int] = defaultdict(int)
    with open(path) as lines:
        for line in lines:
            if match := REQUEST.match(line):
                totals[match[2], match[4]] += int(match[5])
    return sorted(totals.items())


def mean_by_key(path: str) -> Answer:
    pairs = TextSource(path).map(lambda line: line.split(",")).map(lambda row: (row[0], (float(row[2]), 1)))
    sums = pairs.reduce_by_key(lambda a, b: (a[0] + b[0], a[1] + b[1]))
    return sums.map(lambda pair: (pair[0], pair[1][0] / pair[1][1])).tolist()


def mean_by_key_in_a_loop(path: str) -> Answer:
    sums: defaultdict[str, list[float]] = defaultdict(lambda: [0, 0])
    with open(path) as lines:
        for line in lines:
            row = line.split(",")
            state = sums[row[0]]
            state[0] += float(row[2])
            state[1] += 1
    return sorted((key, total / count) for key, (total, count) in sums.items())


def top_bigrams(path: str) -> Answer:
    lines = TextSource(path).map(str.split)
    bigrams = lines.flat_map(lambda words: [(words[i], words[i + 1]) for i in range(len(words) - 1)])
    counts = bigrams.map(lambda bigram: (bigram, 1)).reduce_by_key(add)
    return counts.sort(lambda pair: pair[1], ascending=False).take(100)


def top_bigrams_in_a_loop(path: str) -> Answer:
    counts: Counter[tuple[str, str]] = Counter()
    with open(path) as lines:
        for line in lines:
            words = line.split()
            counts.update(zip(words, words[1:], strict=False))
    least = counts.most_common(100)[-1][1]
    return sorted((pair for pair in counts.items() if pair[1] >= least), key=lambda pair: (-pair[1], pair[0]))[:100]


def shard(line: str) -> tuple[int, int]:
    return hashlib.md5(line.encode()).digest()[0], len(line)


def sizes_by_shard(path: str) -> Answer:
    return TextSource(path).map(shard).reduce_by_key(add).tolist()


def sizes_by_shard_in_a_loop(path: str) -> Answer:
    sizes: defaultdict[int, int] = defaultdict(int)
    with open(path) as lines:
        for line in lines:
            key, size = shard(line[:-1])
            sizes[key] += size
    return sorted(sizes.items())


def scramble(line: str) -> tuple[int]:
    state = 0
    for letter in line * 40:
        state = (state * 31 + ord(letter)) % 1_000_003
    return (state,)


def scrambled(path: str) -> Answer:
    with open(path) as lines:
        return DataSource(islice(lines, HEAVY_ITEMS)).map(scramble, allow_parallel=True, n_workers=2).tolist()


def scrambled_in_a_loop(path: str) -> Answer:
    with open(path) as lines:
        return [scramble(line) for line in islice(lines, HEAVY_ITEMS)]


@dataclass(frozen=True)
class Pipeline:
    input: str
    pipeline: Callable[[str], Answer]
    loop: Callable[[str], Answer]


PIPELINES = {
    "pipeline: log parsing": Pipeline("access.log", bytes_by_status, bytes_by_status_in_a_loop),
    "pipeline: mean by key": Pipeline("readings.txt", mean_by_key, mean_by_key_in_a_loop),
    "pipeline: bigrams": Pipeline("prose.txt", top_bigrams, top_bigrams_in_a_loop),
    "pipeline: not compiled": Pipeline("readings.txt", sizes_by_shard, sizes_by_shard_in_a_loop),
    "pipeline: allow_parallel": Pipeline("prose.txt", scrambled, scrambled_in_a_loop),
}

if __name__ == "__main__":
    name, way, path = sys.argv[1:]
    start = time.perf_counter()
    answer = getattr(PIPELINES[name], way)(path)
    print(time.perf_counter() - start)
    # Sums of floats may differ in their last bits. Means of decimals often fall on a tie of decimal rounding.
    rounded = [[struct.pack("f", value) if isinstance(value, float) else value for value in row] for row in answer]
    print(hashlib.md5(repr(rounded).encode()).hexdigest())
