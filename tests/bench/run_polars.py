"""run_polars.py WORKLOAD ENGINE OUTPUT INPUT...: runs one workload and prints its seconds, without start-up."""

import sys
import time

from workloads import WORKLOADS

name, engine, output, *inputs = sys.argv[1:]
[work] = [candidate for candidate in WORKLOADS if candidate.name == name]
start = time.perf_counter()
if work.writes_parquet:
    # The others' default, and faster than Polars' own.
    work.polars(*inputs).sink_parquet(output, compression="snappy", engine=engine)
else:
    work.polars(*inputs).sink_csv(output, separator=work.separator, include_header=work.header, engine=engine)
print(time.perf_counter() - start)
