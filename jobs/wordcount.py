"""Counts words, most frequent first:  nhctl submit jobs/wordcount.py jobs/data/sample.txt OUT"""

import sys

from nohassle.sql import Session
from nohassle.sql import functions as F

if len(sys.argv) != 3:
    print("usage: wordcount.py IN OUT", file=sys.stderr)
    sys.exit(2)

words = Session().read.text(sys.argv[1]).select(F.explode(F.words("value")).alias("word"))
counts = words.groupBy("word").count().orderBy(F.desc("count"), "word")
counts.select(F.concat_ws("\t", "word", "count")).write.text(sys.argv[2])
