"""Writes everything that is derived from a run folder's episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.errors import Exit
from chaosbench.governance.analysis import Analysis, Observer, analyse
from chaosbench.governance.summary import Summary
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.conclusions.gate import gate_conclusion
from chaosbench.report.conclusions.imported import import_conclusion
from chaosbench.report.conclusions.load import load_conclusion
from chaosbench.report.conclusions.proxy import proxy_conclusion
from chaosbench.report.page.sample import EpisodeSample
from chaosbench.report.page.writer import write_page
from chaosbench.report.plots.crossings import write_plots
from chaosbench.report.words.wording import Language, Wording
from chaosbench.trace.files import replace_file, write_json
from chaosbench.trace.folder import Run, StoredThreshold

_CONCLUSIONS = {
    "gate": gate_conclusion,
    "load": load_conclusion,
    "import": import_conclusion,
    "proxy": proxy_conclusion,
}


@dataclass(frozen=True)
class Result:
    """A finished run."""

    analysis: Analysis
    conclusion: Conclusion

    @property
    def summary(self) -> Summary:
        return self.analysis.summary

    @property
    def run(self) -> Run:
        return self.analysis.run

    @property
    def path(self) -> Path:
        return self.run.path

    @property
    def exit_code(self) -> Exit:
        return self.conclusion.exit_code


def assess(
    path: Path,
    overrides: Mapping[str, StoredThreshold] | None = None,
    lang: Language = "en",
    observers: Sequence[Observer] = (),
) -> Result:
    """A run's result. It writes nothing."""
    analysis = analyse(Run(path), overrides, observers)
    if conclude := _CONCLUSIONS.get(analysis.summary.kind):
        return Result(analysis, conclude(analysis, Wording(lang)))
    return Result(analysis, Conclusion(Exit.COULD_NOT_TELL if analysis.summary.problems else Exit.DONE))


def publish(path: Path, overrides: Mapping[str, StoredThreshold] | None = None, lang: Language = "en") -> Result:
    """Assess a run, and write its summary, plots and page. `overrides` go over the run's own thresholds."""
    sample, say = EpisodeSample(), Wording(lang)
    result = assess(path, overrides, lang, [sample])
    analysis, conclusion = result.analysis, result.conclusion
    summary: dict[str, Any] = msgspec.to_builtins(analysis.summary) | conclusion.fields
    for level, fields in zip(summary["levels"], conclusion.level_fields, strict=False):
        level.update(fields)
    write_json(path / "summary.json", summary)
    for name, content in conclusion.files().items():
        replace_file(path / name, content)
    write_plots(analysis, conclusion, say)
    write_page(analysis, conclusion, sample, say, overrides or {})
    return result
