"""Two outputs from one pass over the input:  nhctl submit jobs/branches.py jobs/data/sample.txt WORDS LENGTHS"""

import sys
from operator import add

from nohassle import TextSource, persist_all

if len(sys.argv) != 4:
    print("usage: branches.py IN WORDS LENGTHS", file=sys.stderr)
    sys.exit(2)

counts = TextSource(sys.argv[1]).flat_map(str.split).map(lambda word: (word, 1)).reduce_by_key(add)
repeated = counts.filter(lambda pair: pair[1] > 1).map(lambda pair: pair[0])
by_length = counts.map(lambda pair: (len(pair[0]), pair[1])).reduce_by_key(add)
persist_all({sys.argv[2]: repeated, sys.argv[3]: by_length.map(lambda pair: f"{pair[0]}\t{pair[1]}")})
