"""Measures how many empty tasks a second a coordinator schedules on real workers. Needs only a build."""

import argparse
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from timing import NHCTL

PROGRAMS = Path(NHCTL).parent


def query(tasks: int) -> str:
    return f"SELECT id FROM range(0, {tasks}, 1, {tasks}) WHERE id < 0"


def connection_options(transport: str, folder: Path) -> tuple[str, list[str]]:
    if transport == "ipc":
        return f"ipc://{folder}/coordinator.sock", []
    subprocess.run([NHCTL, "cluster", "init", folder / "keys"], check=True, stdout=subprocess.DEVNULL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tls+tcp://127.0.0.1:{probe.getsockname()[1]}", ["--credentials", str(folder / "keys")]


@contextmanager
def daemon(name: str, *options: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([PROGRAMS / name, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def await_workers(coordinator: subprocess.Popen[str], count: int) -> None:
    assert coordinator.stderr
    while count > 0:
        line = coordinator.stderr.readline()
        assert line, "the coordinator has stopped"
        count -= "joined" in line


def cpu_seconds(processes: list[subprocess.Popen[str]]) -> float:
    stats = [Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split() for process in processes]
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def run_jobs(options: list[str], jobs: int, tasks: int) -> float:
    start = time.perf_counter()
    submitters = [
        subprocess.Popen([NHCTL, "sql", *options, query(tasks)], stdout=subprocess.DEVNULL) for _ in range(jobs)
    ]
    assert not any([submitter.wait() for submitter in submitters])
    return time.perf_counter() - start


def measure(transport: str, settings: argparse.Namespace) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        url, credentials = connection_options(transport, Path(folder))
        options = ["--coordinator", url, *credentials]
        coordinator = stack.enter_context(daemon("nh-coordinator", "--listen", url, "--state", folder, *credentials))
        worker_options = [*options, "--threads", str(settings.threads), "--memory", "256M"]
        workers = [stack.enter_context(daemon("nh-worker", *worker_options)) for _ in range(settings.workers)]
        await_workers(coordinator, settings.workers)

        each = settings.tasks // settings.jobs
        explained = subprocess.check_output([NHCTL, "explain", *options, query(each)], text=True)
        assert re.search(rf"\b{each} tasks", explained), explained
        run_jobs(options, 1, 10 * settings.workers)
        before = cpu_seconds([coordinator]), cpu_seconds(workers)
        seconds = [run_jobs(options, settings.jobs, each) for _ in range(settings.runs)]
        tasks = each * settings.jobs
        coordinator_us = (cpu_seconds([coordinator]) - before[0]) * 1e6 / (tasks * settings.runs)
        workers_us = (cpu_seconds(workers) - before[1]) * 1e6 / (tasks * settings.runs)
        print(f"{transport:<10}{tasks / statistics.median(seconds):>10.0f}{coordinator_us:>24.0f}{workers_us:>20.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transport", choices=["ipc", "tls"], action="append", help="by default, both")
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--threads", type=int, default=1, help="of each worker")
    parser.add_argument("--tasks", type=int, default=10000, help="in each run")
    parser.add_argument("--jobs", type=int, default=1, help="that share the tasks, and run at once")
    parser.add_argument("--runs", type=int, default=3)
    settings = parser.parse_args()
    print(f"{'':<10}{'tasks/s':>10}{'coordinator CPU us/task':>24}{'worker CPU us/task':>20}")
    for transport in settings.transport or ["ipc", "tls"]:
        measure(transport, settings)


if __name__ == "__main__":
    main()
