"""Reads what a child prints as an episode's log."""

import asyncio
import re
from collections.abc import Callable

from chaosbench.engine.episode import LiveEpisode

_LONGEST_LINE = 100_000
_DISTRUST = re.compile(
    r"CERTIFICATE_VERIFY_FAILED|UNABLE_TO_VERIFY_LEAF_SIGNATURE|SSL certificate problem|signed by unknown authority"
    r"|PKIX path building failed"
).search
_BYPASSED = (
    "The agent rejected a certificate, so one of its clients ignores https_proxy or brings its own authorities. "
    "Let it read the environment, or give it a base URL under `base_urls`."
)


class LogReader:
    """Gives each line to the episode that is running, and keeps the one most likely to say why the child failed."""

    def __init__(self, running: Callable[[], LiveEpisode | None]) -> None:
        self._running = running
        self.telling_line = ""

    async def read(self, stream: asyncio.StreamReader) -> None:
        unfinished = b""
        while (piece := await stream.read(1 << 12)) or unfinished:
            *lines, unfinished = (unfinished + piece).split(b"\n")
            if not piece or len(unfinished) > _LONGEST_LINE:
                lines, unfinished = [*lines, unfinished], b""
            for line in filter(None, (raw.decode(errors="replace").rstrip() for raw in lines)):
                self._take(line)
            await asyncio.sleep(0)  # a flood of logs must not hold up other episodes

    def _take(self, line: str) -> None:
        if "Error" in line or "Error" not in self.telling_line:
            self.telling_line = line
        if episode := self._running():
            episode.log(line)
            if _DISTRUST(line):
                episode.setup_problem(_BYPASSED)
