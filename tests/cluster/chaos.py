"""Runs jobs in rounds while faults strike them. After each round, nothing of them may be left in the daemons.

The seed decides the jobs and each family's faults. How they interleave is up to the machine.
"""

import itertools
import os
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from random import Random

import faults
import workload
from harness import PATIENCE_SECONDS, sanitizer_flags
from testbed import measure

LANES = 3
JOBS_IN_ROUND = 50
# What the allocator may keep after a larger peak, and the history of a round's jobs.
SLACK_KILOBYTES = 16 << 10


def deal(random, cards):
    """Goes through all the cards before any comes again."""
    while True:
        yield from random.sample(cards, len(cards))


def deal_jobs(bed, seed, languages):
    random = Random(f"{seed} jobs")
    decks = [deal(random, list(cards)) for cards in (bed.hosts, languages, workload.FORMATS, workload.QUERIES)]
    for number, sink, *cards in zip(itertools.count(1), deal(random, workload.SINKS), *decks):
        # Two targets for each sink, so that jobs append to, and overwrite, what others wrote.
        is_new = sink.mode == "error"
        target = f"new{number}" if is_new else f"sink{workload.SINKS.index(sink)}_{random.randrange(2)}"
        yield workload.Job(number, *cards, sink, target, pause_ms=random.randint(20, 120))


class Chaos:
    def __init__(self, bed, seed, languages):
        self.bed, self.seed = bed, seed
        self.jobs = deal_jobs(bed, seed, languages)
        # It is never killed, so that what it leaks adds up.
        self.veteran = bed.hosts[-1]
        self.changed = threading.Condition()
        self.turns = defaultdict(threading.Lock)
        self.started = self.finished = self.rows = self.refused = 0
        self.struck, self.owed = Counter(), set()
        self.outages_begun = self.outages_ended = 0
        self.is_round_over = False
        self.usage = defaultdict(list)

    def take_job(self, quota):
        """A round goes past its quota until each of its faults has struck."""
        with self.changed:
            if self.started >= quota and not self.owed:
                return None
            assert self.started < quota + 200, f"{self.owed} never found a running task"
            self.started += 1
            return next(self.jobs)

    def submit(self, job):
        """A program's first connection is not tried again, so the test does that, as a user would."""
        url = self.bed.cluster.url
        while True:
            ended_before = self.outages_ended
            try:
                return workload.submit_to_cluster(self.bed, job)
            except workload.Failed as failure:
                if self.outages_begun == ended_before or f"cannot connect to {url}" not in str(failure):
                    raise
            with self.changed:
                self.refused += 1
            time.sleep(0.5)

    def run_jobs(self, quota):
        while job := self.take_job(quota):
            with self.turns[job.target]:
                rows = workload.compare(self.bed, job, self.submit(job))
            with self.changed:
                self.finished += 1
                self.rows += rows
                self.changed.notify_all()

    def find_busy(self, hosts):
        """The first of them with a running task; None once the round is over."""
        while not self.is_round_over:
            tasks = self.bed.count_tasks()
            for host in hosts:
                if tasks.get(host):
                    return host
            time.sleep(0.2)

    def strike(self, fault, random, host):
        is_outage = fault not in faults.OF_WORKERS
        with self.changed:
            self.outages_begun += is_outage
            self.struck[fault.__name__] += 1
            self.owed.discard(fault)
        fault(self.bed, random, host)
        with self.changed:
            self.outages_ended += is_outage

    def wait_for_jobs(self, count):
        with self.changed:
            goal = self.finished + count
            self.changed.wait_for(lambda: self.is_round_over or self.finished >= goal)

    def cause_faults(self, family, random):
        for fault in deal(random, family):
            hosts = [host for host in self.bed.hosts if fault != faults.kill_worker or host != self.veteran]
            time.sleep(random.uniform(0, 0.5))
            if not (host := self.find_busy(random.sample(hosts, len(hosts)))):
                return
            self.strike(fault, random, host)
            # Pacing faults by jobs lets those finish however slow the machine is.
            self.wait_for_jobs(random.randint(1, 3))

    def run_round(self, number, quota, of_coordinator):
        families = [faults.OF_WORKERS, faults.OF_LINKS, of_coordinator]
        self.owed = {fault for family in families for fault in family if not self.struck[fault.__name__]}
        self.is_round_over = False
        pool = ThreadPoolExecutor(LANES + len(families))
        lanes = [pool.submit(self.run_jobs, quota) for _ in range(LANES)]
        causes = [
            pool.submit(self.cause_faults, family, Random(f"{self.seed} {number} {index}"))
            for index, family in enumerate(families)
        ]
        while not all(lane.done() for lane in lanes):
            for each in wait(lanes + causes, 0.1, FIRST_EXCEPTION).done:
                each.result()
        with self.changed:
            self.is_round_over = True
            self.changed.notify_all()
        for each in lanes + causes:
            each.result()

    def measure_at_rest(self, name, daemon):
        """Descriptors and threads must come back to what they were before the first fault."""
        readings = self.usage[name]
        deadline = time.monotonic() + PATIENCE_SECONDS
        usage = measure(daemon)
        while readings and (usage.descriptors > readings[0].descriptors or usage.threads > readings[0].threads):
            assert time.monotonic() < deadline, f"the {name} went from {readings[0]} to {usage}: {list_open(daemon)}"
            time.sleep(0.1)
            usage = measure(daemon)
        readings.append(usage)

    def check_at_rest(self):
        """The veteran is measured alone, since connections to peers are kept for later jobs."""
        bed = self.bed
        bed.check_daemons()
        bed.wait_for_workers(bed.hosts)
        others = [host for host in bed.hosts if host != self.veteran]
        for host in others:
            faults.end(bed.workers[host], signal.SIGTERM)
        bed.wait_for_workers([self.veteran])
        # This opens what a worker keeps once it has used it: connections for files and to the warehouse.
        job = workload.Job(0, bed.hosts[0], "sql", "parquet", "lookup", workload.Sink("csv", "overwrite"), "rest")
        workload.submit_to_cluster(bed, job)
        self.measure_at_rest("coordinator", bed.cluster.coordinator)
        self.measure_at_rest("worker", bed.workers[self.veteran])
        assert not bed.list_leftovers(), bed.list_leftovers()
        for host in others:
            bed.start_worker(host)
        bed.wait_for_workers(bed.hosts)

    def check_memory(self):
        """A sanitizer holds on to freed memory, and has its own check for leaks."""
        for name, (*earlier, last) in self.usage.items():
            limit = max(usage.kilobytes for usage in earlier) + SLACK_KILOBYTES
            assert sanitizer_flags() or last.kilobytes <= limit, f"the {name}'s memory grew: {self.usage[name]}"

    def report(self):
        """A coordinator that is killed forgets its last moments, so its counts are the least that happened."""
        records = self.bed.ask("jobs")
        resubmitted = sum(record["state"] != "done" for record in records)
        with ThreadPoolExecutor(LANES) as pool:
            details = pool.map(lambda record: self.bed.ask("logs", record["id"]), records)
            retries = [sum(stage["retries"] for stage in each["stages"]) for each in details]
        print(f"seed {self.seed}: {self.finished} jobs gave the embedded answer, in {self.rows} rows")
        print(f"{self.struck.total()} faults struck running tasks: {dict(sorted(self.struck.items()))}")
        print(f"{sum(retries)} attempts of {sum(map(bool, retries))} jobs were lost and tried again")
        print(f"{resubmitted} runs were lost and submitted again; {self.refused} first connections met an outage")
        for name, readings in self.usage.items():
            figures = [f"{each.descriptors}/{each.threads}/{each.kilobytes}" for each in readings]
            print(f"the {name}'s descriptors/threads/KB, at first and after each round:", *figures)
        assert resubmitted + sum(retries) > 0, "no fault cost any work"


def list_open(daemon):
    return [os.path.realpath(entry.path) for entry in os.scandir(f"/proc/{daemon.pid}/fd")]


def run(bed, job_count, seed, languages):
    chaos = Chaos(bed, seed, languages)
    chaos.check_at_rest()
    rounds = max(2, job_count // JOBS_IN_ROUND)
    for number in range(1, rounds + 1):
        # One coordinator lives through the second half, so that its leaks add up too.
        of_coordinator = faults.RESTARTS if number <= rounds // 2 else [faults.freeze_coordinator]
        chaos.run_round(number, job_count * number // rounds, of_coordinator)
        chaos.check_at_rest()
        print(f"round {number} of {rounds} ended after {chaos.finished} jobs")
    chaos.report()
    chaos.check_memory()
