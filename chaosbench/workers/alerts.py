"""Vetoes and live writes of episodes that have no record yet, kept on disk in case the whole run is killed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from chaosbench.engine.link import LIVE_WRITE, Resource
from chaosbench.errors import BadInput
from chaosbench.trace.files import drop_torn_line


class Alerts(Resource):
    """It is told an episode's trace_id, with a veto's rule or LIVE_WRITE, and replies once that is stored."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.pending: dict[str, set[str]] = {}  # by trace_id
        if path and path.exists():
            drop_torn_line(path)
            for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
                trace_id, _, what = line.partition(" ")
                if not what or "\ufffd" in line:  # it may have told of a live write
                    raise BadInput(f"{path}, line {number}: damaged. Restore the file, or start a new run.")
                self.pending.setdefault(trace_id, set()).add(what)

    def handle(self, worker: int, payload: tuple[str, str], reply: Callable[[Any], None]) -> None:
        trace_id, what = payload
        self.pending.setdefault(trace_id, set()).add(what)
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"{trace_id} {what}\n")
        reply(None)

    def wrote_live(self, trace_id: str) -> bool:
        return LIVE_WRITE in self.pending.get(trace_id, ())

    def vetoes(self, trace_id: str) -> tuple[str, ...]:
        return tuple(sorted(self.pending.get(trace_id, set()) - {LIVE_WRITE}))

    def clear(self) -> None:
        """Call when every episode has its record."""
        if self._path:
            self._path.unlink(missing_ok=True)
