"""The files that a run's agent read, kept in run.json so that the run is not resumed after one has changed."""

import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from chaosbench.attach.wiring import attach
from chaosbench.engine import files_read
from chaosbench.engine.episode import Agent
from chaosbench.engine.harness import Harness
from chaosbench.engine.link import Resource
from chaosbench.errors import BadInput
from chaosbench.scenario.agents import OutsideAgent
from chaosbench.scenario.model import Scenario
from chaosbench.trace.fingerprint import file_digest
from chaosbench.workers.shipping import files_under

INPUTS = "inputs"  # the resource's name
_SOURCES = (".txt", ".md", ".prompt", ".j2", ".jinja", ".hbs", ".toml", ".js", ".mjs", ".cjs", ".ts", ".mts")
_MOST_LISTED = 5000


@asynccontextmanager
async def attach_and_watch(harness: Harness) -> AsyncIterator[Agent]:
    """Attach the agent in a worker, and tell the coordinator of each file that it reads."""
    folders = harness.scenario.folders

    def tell(path: str, digest: str | None) -> None:
        # Relative to the scenario, which is elsewhere on a cluster.
        home = next((folder for folder in folders if Path(path).is_relative_to(folder)), None)
        harness.link.tell(INPUTS, (os.path.relpath(path, home) if home else path, digest))

    async with attach(harness) as agent:
        with files_read.reporting(harness, tell):
            yield agent


class Inputs(Resource):
    """`digests` are by path, with None for a file that the agent writes itself. `save` stores them."""

    def __init__(self, digests: dict[str, str | None], save: Callable[[], None] = lambda: None) -> None:
        self._digests = digests
        self._save = save

    def handle(self, worker: int, payload: tuple[str, str | None], reply: Callable[[Any], None]) -> None:
        name, digest = payload
        if name not in self._digests or (digest is None and self._digests[name]):
            self._digests[name] = digest
            self._save()

    def add_unwatched(self, scenario: Scenario) -> None:
        """What another program reads can't be seen, so take the prompts and scripts beside its scenario."""
        if isinstance(scenario.agent, OutsideAgent):
            home = scenario.folders[0]
            for path in _sources_under(home):
                self._digests.setdefault(str(path.relative_to(home)), file_digest(path))
            self._save()

    def refuse_changed(self, scenario: Scenario, run: Path) -> None:
        changed = [
            name
            for name, digest in self._digests.items()
            if digest and all(file_digest(folder / name) != digest for folder in scenario.folders)
        ]
        if changed:
            raise BadInput(
                f"{run}: can't resume, because a file that the agent reads has changed since the run began: "
                f"{', '.join(changed[:5])}. Undo the change, or start a new run with another --out."
            )


def _sources_under(folder: Path) -> Iterator[Path]:
    return (path for path in islice(files_under(folder, "node_modules"), _MOST_LISTED) if path.suffix in _SOURCES)
