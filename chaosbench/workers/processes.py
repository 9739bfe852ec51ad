"""What workers and command agents share as child processes."""

import os
import secrets
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy import psutil


def kill_descendants(pid: int) -> None:
    """These may have left the process group, and can be traced only while their parent lives."""

    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            if descendant.pid != os.getpid():
                with suppress(psutil.Error):
                    descendant.kill()


@contextmanager
def marking() -> Iterator[str]:
    """A variable's name for a run's workers. Daemons live until it ends, since one may serve all the workers."""
    marker = f"CHAOSBENCH_RUN_{secrets.token_hex(8).upper()}"
    try:
        yield marker
    finally:
        kill_marked(marker)


def kill_marked(marker: str) -> None:
    """Those that inherited this environment variable, which finds a daemon that has lost its parent too."""

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and marker in process.environ():
                process.kill()


def how_it_ended(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"
