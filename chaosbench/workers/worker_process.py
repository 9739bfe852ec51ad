"""A worker as a process: `python -m chaosbench.workers.worker_process MARKER`, with pickles on its standard streams."""

import gc
import os
import pickle
import select
import signal
import sys
import threading
import time
from typing import Any, BinaryIO

from chaosbench.workers.processes import kill_descendants, kill_marked

_GUARDS_TURN = 2.0  # seconds in which it ends this process, after tracing its descendants


def main() -> None:
    inbound, outbound = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What agents' children and C code print can't be redacted, so it goes nowhere.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    pid, marker = os.getpid(), sys.argv.pop()  # an agent may read the arguments as its own
    if sys.platform != "win32" and os.fork() == 0:
        outbound.close()
        _guard(inbound, pid, marker)
    lock = threading.Lock()

    def post(message: Any) -> None:
        with lock:
            outbound.write(pickle.dumps(message))
            outbound.flush()

    gc.disable()  # imports make many objects and no garbage
    from chaosbench.engine import files_read
    from chaosbench.scenario.code import use_folders
    from chaosbench.workers.watchdog import start_watchdog
    from chaosbench.workers.worker import Worker, new_loop

    sys.path[:] = pickle.load(inbound)
    setup = pickle.load(inbound)
    files_read.watch()
    use_folders(setup.scenario.folders)
    worker = Worker(setup, post, loop := new_loop())
    start_watchdog(worker, loop, setup.scenario.limits.seconds)
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()

    def listen() -> None:
        try:
            while True:
                worker.deliver(pickle.load(inbound))
        except EOFError:  # the coordinator is gone
            time.sleep(_GUARDS_TURN)
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    worker.run()
    os._exit(0)


def _guard(inbound: BinaryIO, worker_pid: int, marker: str) -> None:
    """End the worker and all that it started once the coordinator is gone, even if the worker itself is stuck."""
    hangup = select.poll()
    hangup.register(inbound, select.POLLHUP)
    hangup.poll()
    try:
        kill_descendants(worker_pid)
        kill_marked(marker)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
