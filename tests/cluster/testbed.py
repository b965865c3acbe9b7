"""Three hosts with a worker each, a coordinator on the first, and a PostgreSQL on the bridge."""

import json
import os
import subprocess
import threading
from dataclasses import dataclass

from cluster import Cluster
from harness import ROOT as CHECKOUT
from harness import Nhctl, sanitizer_flags, wait_until
from network import BRIDGE_ADDRESS, HERE, ROOT, make_hosts

LOGS = ROOT / "logs"


@dataclass(frozen=True)
class Usage:
    descriptors: int
    threads: int
    kilobytes: int


def measure(daemon):
    with open(f"/proc/{daemon.pid}/status") as status:
        fields = {name: values for name, *values in map(str.split, status)}
    return Usage(len(os.listdir(f"/proc/{daemon.pid}/fd")), int(fields["Threads:"][0]), int(fields["RssAnon:"][0]))


def make_runner(warehouse):
    env = {name: value for name, value in os.environ.items() if not name.startswith("NH_")}
    env.update(TMPDIR=str(HERE / "tmp"), XDG_CACHE_HOME=str(ROOT / "cache"), NH_WAREHOUSE=warehouse)
    env.update(CC=" ".join(["cc", *sanitizer_flags()]), NH_PYTHON="/usr/bin/python3")
    # A sanitizer's report fails the run whichever process makes it, even one that is killed later.
    for name in "ASAN_OPTIONS", "TSAN_OPTIONS":
        env[name] = f"{env.get(name, '')} log_path={LOGS}/sanitizer"
    return Nhctl(ROOT, HERE / "tmp", env)


class Testbed:
    def __init__(self, patience, rows):
        LOGS.mkdir(parents=True)
        self.patience, self.rows = patience, rows
        self.hosts = make_hosts(3)
        start = [CHECKOUT / "deploy/postgres.sh", "start", ROOT / "postgres", BRIDGE_ADDRESS]
        self.warehouse = subprocess.check_output(start, text=True).strip()
        self.embedded, self.remote = make_runner(self.warehouse), make_runner(self.warehouse)
        self.embedded("cluster", "init", ROOT / "credentials")
        self.cluster = Cluster(self.remote, ROOT / "credentials", LOGS)
        self.launching = threading.Lock()
        self.workers = {}
        self.start_coordinator()
        for host in self.hosts:
            self.start_worker(host)
        self.wait_for_workers(self.hosts)

    def start_coordinator(self):
        host, options = self.hosts[0], ["--patience", self.patience, "--state", HERE / "state"]
        with self.launching:
            self.cluster.start_coordinator(*options, host=host.address, wrapper=host.wrapper)

    def start_worker(self, host):
        with self.launching:
            options = ["--threads", 2, "--memory", "256M"]
            self.workers[host] = self.cluster.start_worker(*options, wait=False, wrapper=host.wrapper)

    def ask(self, *command):
        """The coordinator's answer, or None while it gives none."""
        process = self.remote.start(*command, "--json")
        answer, _ = process.communicate()
        return json.loads(answer) if process.returncode == 0 else None

    def count_tasks(self):
        """Maps each host whose worker has joined to the tasks that it is running."""
        running = {each["pid"]: each["running"] for each in self.ask("workers") or [] if each["state"] == "alive"}
        return {host: running[worker.pid] for host, worker in self.workers.items() if worker.pid in running}

    def wait_for_workers(self, hosts):
        wait_until(lambda: self.count_tasks() == dict.fromkeys(hosts, 0))

    def list_leftovers(self):
        scratch = [path for host in self.hosts for path in (host.disk / "tmp").iterdir()]
        return scratch + [path for host in self.hosts for path in (host.disk / "work").rglob(".*")]

    def check_daemons(self):
        for daemon in self.cluster.coordinator, *self.workers.values():
            assert daemon.poll() is None, f"{daemon.log.name} ended by itself, with {daemon.returncode}"

    def stop(self):
        self.check_daemons()
        self.cluster.stop()
        assert not self.list_leftovers(), self.list_leftovers()
        assert not list(LOGS.glob("sanitizer*")), "a sanitizer made a report"


def show_logs():
    for log in sorted(LOGS.iterdir(), key=os.path.getmtime):
        lines = log.read_text(errors="replace").splitlines()
        print(f"--- {log.name}", *(lines[:200] if log.name.startswith("sanitizer") else lines[-12:]), sep="\n")
