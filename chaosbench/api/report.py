"""Rebuilds a run's summary, plots and page from its folder alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chaosbench.analysis.analyse import Observer, analyse
from chaosbench.analysis.context import new_context
from chaosbench.api.gate.conclusion import gate_conclusion
from chaosbench.api.importing.conclusion import import_conclusion
from chaosbench.api.load.conclusion import load_conclusion
from chaosbench.api.probe.conclusion import probe_conclusion
from chaosbench.api.proxy.conclusion import proxy_conclusion
from chaosbench.api.sweep.conclusion import sweep_conclusion
from chaosbench.report.words.wording import Language, Wording
from chaosbench.runner.publish import Conclude, Result, publish
from chaosbench.scenario.fields import Declared, validate
from chaosbench.scenario.files import Document
from chaosbench.scenario.thresholds import Thresholds, stored
from chaosbench.trace.folder import Run, RunKind, StoredThreshold
from chaosbench.trace.writer import writing_to

_CONCLUSIONS: dict[RunKind, Conclude] = {
    RunKind.SWEEP: sweep_conclusion,
    RunKind.GATE: gate_conclusion,
    RunKind.PROBE: probe_conclusion,
    RunKind.LOAD: load_conclusion,
    RunKind.IMPORT: import_conclusion,
    RunKind.PROXY: proxy_conclusion,
}


def assess(
    path: Path,
    overrides: Mapping[str, StoredThreshold] | None = None,
    lang: Language = "en",
    observers: Sequence[Observer] = (),
) -> Result:
    """The result of a run of any kind. It writes nothing."""
    analysis = analyse(Run(path), overrides, observers)
    return Result(analysis, _CONCLUSIONS[analysis.summary.kind](analysis, Wording(lang)))


def republish(path: Path, overrides: Mapping[str, StoredThreshold] | None = None, lang: Language = "en") -> Result:
    """Write the summary, plots and page of a run of any kind."""
    return publish(path, _CONCLUSIONS[Run(path).info.kind], lang, overrides)


class _Overrides(Declared):
    thresholds: Thresholds


def rebuild(
    run: str | Path, *, thresholds: Mapping[str, Mapping[str, Any]] | None = None, lang: Language = "en"
) -> Result:
    """`thresholds` are written as in a scenario, and go over the run's own. run.json and the episodes don't change."""
    given = validate(_Overrides, Document("report", {"thresholds": dict(thresholds or {})}), new_context())
    with writing_to(Run(run).path):
        return republish(Path(run), stored(given.thresholds), lang)
