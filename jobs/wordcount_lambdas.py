"""Word count as a pipeline, whose lambdas all run as kernels:  nhctl submit jobs/wordcount_lambdas.py IN OUT"""

import sys

from nohassle import TextSource

if len(sys.argv) != 3:
    print("usage: wordcount_lambdas.py IN OUT", file=sys.stderr)
    sys.exit(2)

(
    TextSource(sys.argv[1])
    .map(lambda line: line.strip())
    .filter(lambda line: len(line) > 0)
    .flat_map(lambda line: line.split())
    .map(lambda word: (word, 1))
    .reduce_by_key(lambda a, b: a + b)
    .sort(key_fn=lambda pair: pair[1], ascending=False)
    .persist(sys.argv[2], serialize_fn=lambda pair: f"{pair[0]}\t{pair[1]}")
)
