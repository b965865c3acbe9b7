"""How nhctl runs a Python job: python -m nohassle submit|explain JOB [ARGS...]."""

import os
import runpy
import signal
import sys

import nohassle
from nohassle.errors import PySparkException
from nohassle.sql import Session

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def report(error: BaseException, job: str) -> None:
    """Prints the traceback from the job's first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != job:
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def has_lost_reader(error: Exception) -> bool:
    """Whether it comes of writing to a standard output that nothing reads, as after `| head`."""
    if isinstance(error, PySparkException):
        return error.getCondition() == "OUTPUT_CLOSED"
    import select

    output = select.poll()
    output.register(1, 0)
    return isinstance(error, BrokenPipeError) and bool(output.poll(0))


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
        if sys.stdout and not sys.stdout.closed:
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("nhctl: interrupted", file=sys.stderr)
        return INTERRUPTED
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code not in (0, WRONG_USAGE):
            return FAILED
        raise
    except Exception as error:
        if has_lost_reader(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Else Python's last flush would complain.
        else:
            report(error, job)
        return FAILED
    return 0


if __name__ == "__main__":
    sys.exit(main())
