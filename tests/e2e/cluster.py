"""A standing cluster over TLS on loopback, whose processes a test may signal and start again."""

import re
import signal
import subprocess

from harness import BUILD, PATIENCE_SECONDS, ROOT, wait_until

KNOWN_LEAKS = ROOT / "tests/e2e/tls.supp"


class Cluster:
    """Once it has a coordinator, `nhctl` runs its jobs there. Each daemon has a `log`, the file of its messages.

    A `wrapper` is a command that ends by replacing itself with the daemon, such as nsenter.
    """

    def __init__(self, nhctl, credentials, logs):
        self.nhctl, self.credentials, self.logs = nhctl, credentials, logs
        self.url = self.listen = self.coordinator = None
        self.workers, self.daemons = [], []

    def start(self, workers=2, coordinator_options=(), worker_options=()):
        self.start_coordinator(*coordinator_options)
        for worker in [self.start_worker(*worker_options, wait=False) for _ in range(workers)]:
            self.wait_for(worker, "joined")
        return self

    def start_coordinator(self, *options, host="127.0.0.1", **launch):
        """A later one takes the address of the first."""
        listen = self.listen or f"tls+tcp://{host}:0"
        self.coordinator = self.launch("nh-coordinator", "--listen", listen, *options, **launch)
        self.listen = self.wait_for(self.coordinator, r"listening on (tls\S+)\s")[1]
        self.url = self.url or self.listen
        self.nhctl.env.update(NH_COORDINATOR=self.url, NH_CREDENTIALS=str(self.credentials))
        return self.coordinator

    def start_worker(self, *options, wait=True, **launch):
        """It has one thread, unless the options say otherwise."""
        worker = self.launch("nh-worker", "--coordinator", self.url, "--threads", 1, *options, **launch)
        self.workers.append(worker)
        if wait:
            self.wait_for(worker, "joined")
        return worker

    def launch(self, name, *options, wrapper=(), env=None, cwd="/"):
        program, *arguments = *wrapper, BUILD / "bin" / name, "--credentials", self.credentials, *options
        log = self.logs / f"{name}-{len(self.daemons)}.log"
        env = {"LSAN_OPTIONS": f"suppressions={KNOWN_LEAKS}:print_suppressions=0", **(env or {})}
        with log.open("w") as out:
            daemon = self.nhctl.start(*arguments, program=program, env=env, cwd=cwd, stdout=out, stderr=out)
        daemon.log = log
        self.daemons.append(daemon)
        return daemon

    @staticmethod
    def wait_for(daemon, pattern):
        """Gives the pattern's first match in the daemon's log."""
        wait_until(lambda: daemon.poll() is not None or re.search(pattern, daemon.log.read_text()))
        match = re.search(pattern, daemon.log.read_text())
        assert match, daemon.log.read_text()
        return match

    @staticmethod
    def kill(daemon):
        daemon.kill()
        daemon.wait()

    def stop(self):
        """Checks that each daemon which the test has not waited for stops cleanly."""
        running = [daemon for daemon in reversed(self.daemons) if daemon.returncode is None]
        for daemon in running:
            daemon.send_signal(signal.SIGCONT)
            daemon.terminate()
        for daemon in running:
            try:
                daemon.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                self.kill(daemon)
        for daemon in running:
            assert daemon.returncode in (0, -signal.SIGTERM), daemon.log.read_text()
