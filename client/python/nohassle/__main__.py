"""How nhctl runs a Python job: python -m nohassle submit|explain JOB [ARGS...]."""

import os
import runpy
import signal
import sys

import nohassle
from nohassle.sql import Session

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def report(error: BaseException, job: str) -> None:
    """Prints the traceback from the job's first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != job:
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def main() -> int:
    if len(sys.argv) < 3 or sys.argv[1] not in ("submit", "explain"):
        print("usage: python -m nohassle submit|explain JOB [ARGS...]", file=sys.stderr)
        return WRONG_USAGE
    _, verb, *sys.argv = sys.argv
    job = sys.argv[0]
    sys.path.insert(0, os.path.dirname(os.path.realpath(job)))
    Session._only_explains = verb == "explain"
    nohassle.activate()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        runpy.run_path(job, run_name="__main__")
    except KeyboardInterrupt:
        print("nhctl: interrupted", file=sys.stderr)
        return INTERRUPTED
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code not in (0, WRONG_USAGE):
            return FAILED
        raise
    except Exception as error:
        report(error, job)
        return FAILED
    return 0


if __name__ == "__main__":
    sys.exit(main())
