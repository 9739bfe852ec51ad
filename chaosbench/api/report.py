"""Rebuilds a run's summary, plots and page from its folder alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chaosbench.api.prepare import new_context
from chaosbench.api.publish import Result, publish
from chaosbench.report.words.wording import Language
from chaosbench.scenario.fields import Declared, validate
from chaosbench.scenario.files import Document
from chaosbench.scenario.thresholds import Thresholds, stored
from chaosbench.trace.folder import Run
from chaosbench.trace.writer import writing_to


class _Overrides(Declared):
    thresholds: Thresholds


def rebuild(
    run: str | Path, *, thresholds: Mapping[str, Mapping[str, Any]] | None = None, lang: Language = "en"
) -> Result:
    """`thresholds` are written as in a scenario, and go over the run's own. run.json and the episodes don't change."""
    given = validate(_Overrides, Document("report", {"thresholds": dict(thresholds or {})}), new_context())
    with writing_to(Run(run).path):
        return publish(Path(run), stored(given.thresholds), lang)
