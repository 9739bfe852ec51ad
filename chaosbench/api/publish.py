"""Writes everything that is derived from a run folder's episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.errors import Exit
from chaosbench.governance.analysis import Analysis, Observer, analyse
from chaosbench.governance.summary import Summary
from chaosbench.report.conclusion import Conclusion, Language
from chaosbench.report.page import write_page
from chaosbench.report.plot import write_plots
from chaosbench.report.sample import Sample
from chaosbench.report.wording import Wording
from chaosbench.trace.folder import Run, StoredThreshold, write_json

# A kind of run with its own verdict has `conclude(analysis, lang) -> Conclusion` in this module. If it has
# files of its own, `write_extras(analysis, conclusion, lang)` there writes them.
_CONCLUDERS = {
    "gate": "chaosbench.api.gate",
    "load": "chaosbench.api.load",
    "import": "chaosbench.api.importing",
    "proxy": "chaosbench.api.proxy",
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
    """Judge a run, and write nothing."""
    analysis = analyse(Run(path), overrides, observers)
    if home := _CONCLUDERS.get(analysis.summary.kind):
        return Result(analysis, import_module(home).conclude(analysis, lang))
    return Result(analysis, Conclusion(Exit.COULD_NOT_TELL if analysis.summary.problems else Exit.DONE))


def publish(path: Path, overrides: Mapping[str, StoredThreshold] | None = None, lang: Language = "en") -> Result:
    """Judge a run, and write its summary, plots and page. `overrides` go over the run's own thresholds."""
    sample, say = Sample(), Wording(lang)
    result = assess(path, overrides, lang, [sample])
    analysis, conclusion = result.analysis, result.conclusion
    summary: dict[str, Any] = msgspec.to_builtins(analysis.summary) | conclusion.fields
    for level, fields in zip(summary["levels"], conclusion.level_fields, strict=False):
        level.update(fields)
    write_json(path / "summary.json", summary)
    home = _CONCLUDERS.get(analysis.summary.kind)
    if write_extras := home and getattr(import_module(home), "write_extras", None):
        write_extras(analysis, conclusion, lang)
    write_plots(analysis, conclusion, say)
    write_page(analysis, conclusion, sample, say, overrides or {})
    return result
