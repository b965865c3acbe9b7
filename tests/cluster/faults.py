"""Faults of workers, of links and of the coordinator. One of each family may be under way at once.

Some last longer than the patience and some do not, but none outlasts what a job is promised to survive.
"""

import signal
import time

from harness import PATIENCE_SECONDS


def linger(bed, random):
    time.sleep(random.uniform(0.3, 1.6) * bed.patience)


def freeze(bed, random, daemon):
    daemon.send_signal(signal.SIGSTOP)
    linger(bed, random)
    daemon.send_signal(signal.SIGCONT)


def end(daemon, how):
    """One that had crashed before would have another status."""
    daemon.send_signal(how)
    status = daemon.wait(PATIENCE_SECONDS)
    assert status == (-how if how == signal.SIGKILL else 0), f"{daemon.log.name} ended with {status}"


def kill_worker(bed, random, host):
    end(bed.workers[host], signal.SIGKILL)
    time.sleep(random.uniform(0, 1))
    bed.start_worker(host)


def freeze_worker(bed, random, host):
    freeze(bed, random, bed.workers[host])


def cut(bed, random, host, is_both_ways):
    ends = [host, random.choice([other for other in bed.hosts if other != host])]
    random.shuffle(ends)
    ends[0].stop_hearing(ends[1])
    if is_both_ways:
        ends[1].stop_hearing(ends[0])
    linger(bed, random)
    for each in ends:
        each.hear_all()


def cut_both_ways(bed, random, host):
    cut(bed, random, host, is_both_ways=True)


def cut_one_way(bed, random, host):
    cut(bed, random, host, is_both_ways=False)


def restart(bed, random, how):
    end(bed.cluster.coordinator, how)
    time.sleep(random.uniform(0, 1))
    bed.start_coordinator()


def kill_coordinator(bed, random, _):
    restart(bed, random, signal.SIGKILL)


def stop_coordinator(bed, random, _):
    restart(bed, random, signal.SIGTERM)


def freeze_coordinator(bed, random, _):
    freeze(bed, random, bed.cluster.coordinator)


OF_WORKERS = [kill_worker, freeze_worker]
OF_LINKS = [cut_both_ways, cut_one_way]
RESTARTS = [kill_coordinator, stop_coordinator]
