"""Waits for what other processes and the server are doing."""

import time
from pathlib import Path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_waiting(pg):
    """Whether some statement of this database sleeps or waits for a lock."""
    pg.execute("SELECT pg_stat_clear_snapshot()")
    waits = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event IN ('PgSleep', 'relation')"
    return pg.execute(waits).rowcount > 0


def children_of(pid):
    return [child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()]


def output_of(process):
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    return out
