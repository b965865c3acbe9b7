"""Checks a cluster of three hosts against embedded runs: first in peace, then under random faults."""

import argparse
import itertools
import os
import traceback
from concurrent.futures import ThreadPoolExecutor

import chaos
import workload
from testbed import Testbed, show_logs


def check_in_peace(bed, languages):
    """Each host submits in each language. Its answer is its own, though the others have files at the same paths."""
    cards = [itertools.cycle(each) for each in (workload.QUERIES, workload.SINKS)]
    jobs = []
    for number, (host, language) in enumerate(itertools.product(bed.hosts, languages)):
        source = workload.FORMATS[(number + number // len(languages)) % len(workload.FORMATS)]
        jobs.append(workload.Job(number, host, language, source, *map(next, cards), target=f"peace{number}"))
    with ThreadPoolExecutor(len(bed.hosts)) as pool:
        rows = sum(pool.map(lambda job: workload.compare(bed, job, workload.submit_to_cluster(bed, job)), jobs))
    for job in jobs:
        others = [host for host in bed.hosts if host != job.host]
        assert not any((host.disk / "work" / job.target).exists() for host in others), f"{job} wrote on another host"
    working = {worker["pid"] for worker in bed.ask("workers") if worker["tasks_done"]}
    assert working == {worker.pid for worker in bed.workers.values()}, "a worker did nothing"
    print(f"{len(jobs)} jobs on {len(bed.hosts)} hosts gave the embedded answer, in {rows} rows")


def main():
    parser = argparse.ArgumentParser(prog="tests/cluster/run.sh", description=__doc__)
    parser.add_argument("--jobs", type=int, default=200, help="the fewest to run under faults (default 200)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--languages", nargs="+", choices=["sql", "c", "py"], default=["sql", "c", "py"])
    parser.add_argument("--patience", type=int, default=2, help="the coordinator's, in seconds (default 2)")
    parser.add_argument("--rows", type=int, default=24000, help="of each input (default 24000)")
    options = parser.parse_args()
    bed = Testbed(options.patience, options.rows)
    workload.prepare(bed)
    check_in_peace(bed, options.languages)
    chaos.run(bed, options.jobs, options.seed, options.languages)
    bed.stop()


if __name__ == "__main__":
    try:
        main()
    except (Exception, KeyboardInterrupt):
        traceback.print_exc()
        show_logs()
        # This waits for no thread. Every other process ends with the namespace.
        os._exit(1)
