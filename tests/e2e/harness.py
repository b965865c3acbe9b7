"""Runs the built programs, each test in a folder of its own."""

import os
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("NH_BUILD", "build")).resolve()
JOBS = ROOT / "jobs"
TEST_JOBS = Path(__file__).parent / "jobs"
# Only ends a test that hangs; nothing asserts on speed.
PATIENCE_SECONDS = 180


def sanitizer_flags():
    """What a program needs in order to link to this build's library."""
    for line in (BUILD / "CMakeCache.txt").read_text().splitlines():
        if line.startswith("NH_SANITIZE:") and (names := line.partition("=")[2]):
            return [f"-fsanitize={names}", "-fno-sanitize-recover=all"]
    return []


def interpreter_variables():
    """What Python needs in order to load this build's extension. It does not free all that it holds when it exits."""
    if not any("address" in flag for flag in sanitizer_flags()):
        return {}
    library = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "detect_leaks=0"}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def read_parts(folder):
    return "".join(part.read_bytes().decode() for part in sorted(Path(folder).glob("part*")))


def word_counts(text):
    """What the word count should write."""
    counts = Counter(text.encode().split())
    return "".join(f"{word.decode()}\t{n}\n" for word, n in sorted(counts.items(), key=lambda x: (-x[1], x[0])))


@dataclass
class Nhctl:
    """Calling it runs nhctl, checks its exit status and gives the finished process."""

    work: Path
    temporary: Path
    env: dict

    def environment(self, extra=None):
        return {**self.env, **{name: str(value) for name, value in (extra or {}).items()}}

    def start(self, *args, env=None, program=BUILD / "bin/nhctl", **options):
        defaults = {"cwd": self.work, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [str(program), *map(str, args)]
        if any(word.endswith(".py") for word in command):
            env = interpreter_variables() | (env or {})
        return subprocess.Popen(command, env=self.environment(env), encoding="utf-8", **{**defaults, **options})

    def __call__(self, *args, status=0, **options):
        return self.finish(self.start(*args, **options), status)

    @staticmethod
    def finish(process, status=0):
        with process:
            try:
                out, err = process.communicate(timeout=PATIENCE_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def fails(self, *args, **options):
        """Checks that a job fails with one message, no rows and no new file, and gives the message."""
        before = set(self.work.rglob("*"))
        result = self(*args, status=1, **options)
        assert not result.stdout
        assert result.stderr.startswith("nhctl: ") and result.stderr.count("nhctl: ") == 1, result.stderr
        assert set(self.work.rglob("*")) == before
        return result.stderr

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def processes(self):
        """The live processes that were started from this one, known by the variable that they inherit."""
        mark = f"E2E_TEST_FOLDER={self.work}".encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (process / "environ").read_bytes().split(b"\0"):
                    found.append(int(process.name))
            except OSError:
                continue
        return found
