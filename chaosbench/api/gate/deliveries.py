"""Sends a gate's verdict beyond its run folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.api.gate.webhook import check_webhook, post_webhook
from chaosbench.errors import BadInput
from chaosbench.runner.publish import Result
from chaosbench.trace.files import replace_file
from chaosbench.trace.folder import EVAL_REPORT, JUNIT, MARKDOWN

_POSTED = ("run_id", "verdict", "total", "passed", "failed", "pass_rate", "threshold", "policy_version", "reasons")


@dataclass(frozen=True)
class Deliveries:
    """Where the verdict goes besides the run folder."""

    junit: str | Path | None = None
    markdown: str | Path | None = None
    webhook: str | None = field(default=None, repr=False)

    def check(self) -> None:
        """Before anything is spent."""
        if self.webhook:
            check_webhook(self.webhook)
        for option, path, _ in self._copies():
            nearest = next(parent for parent in path.resolve().parents if parent.exists())
            if (path.exists() and not path.is_file()) or not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise BadInput(f"{option} {path}: can't be written. Name a file in a folder that you can write.")

    def send(self, result: Result) -> None:
        for _, path, source in self._copies():
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, (result.path / source).read_bytes())
        if self.webhook:
            report: dict[str, Any] = msgspec.json.decode((result.path / EVAL_REPORT).read_bytes())
            text = "\n".join([f"{result.conclusion.headline} · {result.summary.name}", *report["reasons"]])
            fields = {"scenario": result.summary.name} | {key: report[key] for key in _POSTED}
            if failure := post_webhook(self.webhook, text, fields):
                result.conclusion.reasons.append(f"Warning: the webhook was not delivered ({failure}).")

    def _copies(self) -> list[tuple[str, Path, str]]:
        asked = (("--junit", self.junit, JUNIT), ("--markdown", self.markdown, MARKDOWN))
        return [(option, Path(path), source) for option, path, source in asked if path]
