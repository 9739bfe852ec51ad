"""Vetoes and live writes of episodes that have no record yet, kept on disk in case the whole run is killed."""

from pathlib import Path

from chaosbench.engine.messages import LIVE_WRITE, Alert


class Alerts:
    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.pending: dict[str, set[str]] = {}  # by trace_id
        if path and path.exists():
            for line in path.read_text(encoding="utf-8").split("\n")[:-1]:
                trace_id, _, what = line.partition(" ")
                self.pending.setdefault(trace_id, set()).add(what)

    def add(self, alert: Alert) -> None:
        self.pending.setdefault(alert.trace_id, set()).add(alert.what)
        if self._path:
            with self._path.open("ab", buffering=0) as file:
                file.write(f"{alert.trace_id} {alert.what}\n".encode())

    def wrote_live(self, trace_id: str) -> bool:
        return LIVE_WRITE in self.pending.get(trace_id, ())

    def vetoes(self, trace_id: str) -> tuple[str, ...]:
        return tuple(sorted(self.pending.get(trace_id, set()) - {LIVE_WRITE}))

    def clear(self) -> None:
        """Call when every episode has its record."""
        if self._path:
            self._path.unlink(missing_ok=True)
