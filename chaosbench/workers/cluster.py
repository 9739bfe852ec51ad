"""Workers on a Dask cluster. Each is the usual killable process, with its messages relayed through the scheduler."""

import pickle
import secrets
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

lazy from distributed import Queue, worker_client

from chaosbench.errors import BadInput, RunStopped
from chaosbench.scenario.model import Scenario
from chaosbench.workers.executors import LocalProcess, Post
from chaosbench.workers.messages import Fatal, Gone, Setup
from chaosbench.workers.processes import marking
from chaosbench.workers.shipping import pack, unpack

_PULSE = 0.5
_PATIENCE = 30.0  # seconds of silence after which the other end counts as lost
_KILL = "kill"


class _Parcel(NamedTuple):
    """What crosses the scheduler. One goes each way at least every pulse."""

    messages: list[Any]
    memory: int = 0


def _collect(outbox: SimpleQueue[Any]) -> list[Any]:
    messages = []
    with suppress(Empty):
        messages.append(outbox.get(timeout=_PULSE))
        while True:
            messages.append(outbox.get_nowait())
    return messages


@contextmanager
def connect(address: str, scenario: Scenario) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--cluster needs Dask. Install chaosbench with its `cluster` extra.") from None
    files = pack(scenario)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except OSError, ValueError:
        raise BadInput(f"--cluster {address}: no scheduler answers there. Give one as tcp://host:8786.") from None
    with client:
        yield Cluster(client, files)


class Cluster:
    """An executor that puts each worker on the Dask worker that has the fewest."""

    def __init__(self, client: Any, files: bytes) -> None:
        self._client = client
        self._files = files
        self._remotes: list[_Remote] = []
        self.size = len(self._addresses())

    def __call__(self, setup: Setup, post: Post) -> _Remote:
        self._remotes = [remote for remote in self._remotes if not remote.ended]
        busy = Counter(remote.address for remote in self._remotes)
        address = min(self._addresses(), key=lambda address: busy[address])
        self._remotes.append(_Remote(self._client, address, (setup, self._files), post))
        return self._remotes[-1]

    def _addresses(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=_PATIENCE)
        except OSError, TimeoutError:
            raise RunStopped("The cluster has no workers. Start some with `dask worker ADDRESS`.") from None
        return sorted(self._client.nthreads())


class _Remote:
    killable = True

    def __init__(self, client: Any, address: str, start: tuple[Setup, bytes], post: Post) -> None:

        self.address = address
        self.ended = False
        self._client = client
        self._memory = 0
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        name = f"chaosbench-{secrets.token_hex(8)}"
        self._down, self._up = Queue(f"{name}-down", client), Queue(f"{name}-up", client)
        # Sent as a message, not an argument: should Dask start the task again, it finds nothing to do.
        self._down.put(pickle.dumps(start))
        self._task = client.submit(_relay, name, workers=[address], allow_other_workers=False, key=name)
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, args=(post,), daemon=True).start()

    def send(self, message: Any) -> None:
        self._outbox.put(message)

    def kill(self) -> None:
        self.send(_KILL)

    def memory(self) -> int:
        return self._memory

    def _write(self) -> None:
        with suppress(Exception):  # the reader reports a lost scheduler
            while not self.ended:
                self._down.put(pickle.dumps(_Parcel(_collect(self._outbox))))

    def _read(self, post: Post) -> None:
        last: Any = Gone("was lost with its machine", blameless=True)
        heard = time.monotonic()
        try:
            while time.monotonic() - heard < _PATIENCE:
                try:
                    messages, self._memory = pickle.loads(self._up.get(timeout=2 * _PULSE))
                except TimeoutError:
                    if self._task.status == "error":
                        self._task.result()
                    if self.address in self._client.nthreads():
                        continue
                    break
                heard = time.monotonic()
                for message in messages:
                    if isinstance(message, Gone):
                        last = message
                        return
                    post(message)
        except Exception as error:
            last = Fatal((f"{error!r}. Check the scheduler, and that every worker has this chaosbench.",), False)
        finally:
            self.ended = True
            with suppress(Exception):
                self._task.cancel()
                self._down.close()
                self._up.close()
            post(last)


def _relay(name: str) -> None:
    """Runs as a Dask task."""

    outbox: SimpleQueue[Any] = SimpleQueue()
    with worker_client() as client, tempfile.TemporaryDirectory(prefix="chaosbench-") as folder, marking() as marker:
        down, up = Queue(f"{name}-down", client), Queue(f"{name}-up", client)
        start = pickle.loads(down.get(timeout=_PATIENCE))
        if isinstance(start, _Parcel):
            up.put(pickle.dumps(_Parcel([Gone("was restarted", blameless=True)])))
            return
        scenario = unpack(start[1], start[0].scenario, Path(folder))
        worker = LocalProcess(replace(start[0], scenario=scenario), outbox.put, marker, cwd=scenario.folders[-1])
        threading.Thread(target=_pass_down, args=(down, worker), daemon=True).start()
        try:
            messages: list[Any] = []
            while not (messages and isinstance(messages[-1], Gone)):
                messages = _collect(outbox)
                up.put(pickle.dumps(_Parcel(messages, worker.memory())))
        finally:
            worker.kill()


def _pass_down(down: Any, worker: LocalProcess) -> None:
    with suppress(Exception):  # the coordinator has gone quiet, so its worker ends
        while True:
            for message in pickle.loads(down.get(timeout=_PATIENCE)).messages:
                if message == _KILL:
                    worker.kill()
                else:
                    worker.send(message)
    worker.kill()
