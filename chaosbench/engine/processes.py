"""What workers and command agents share as child processes."""

import os
import signal
from contextlib import suppress


def kill_descendants(pid: int) -> None:
    """These may have left the process group, and can be traced only while their parent lives."""
    import psutil  # a worker needs it only as it ends

    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            if descendant.pid != os.getpid():
                with suppress(psutil.Error):
                    descendant.kill()


def kill_marked(marker: str) -> None:
    """Those that inherited this environment variable, which finds a daemon that has lost its parent too."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and marker in process.environ():
                process.kill()


def how_it_ended(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"died of signal {-code} ({signal.strsignal(-code)})"
