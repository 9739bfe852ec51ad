"""Writes everything that is derived from a run folder's episodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.errors import Exit
from chaosbench.governance.analysis import Analysis, analyse
from chaosbench.governance.summary import Summary
from chaosbench.report.conclusion import Conclusion, Language
from chaosbench.report.plot import write_plots
from chaosbench.report.wording import Wording
from chaosbench.trace.folder import Limit, Run, write_json

# A kind of run with its own verdict has `conclude(analysis, lang) -> Conclusion` in this module.
_CONCLUDERS = {"gate": "chaosbench.api.gate", "load": "chaosbench.api.load", "import": "chaosbench.api.importing"}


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


def publish(path: Path, limits: Mapping[str, Limit] | None = None, lang: Language = "en") -> Result:
    analysis = analyse(Run(path), limits)
    if home := _CONCLUDERS.get(analysis.summary.kind):
        conclusion: Conclusion = import_module(home).conclude(analysis, lang)
    else:
        conclusion = Conclusion(Exit.COULD_NOT_TELL if analysis.summary.problems else Exit.DONE)
    summary: dict[str, Any] = msgspec.to_builtins(analysis.summary) | conclusion.fields
    for level, fields in zip(summary["levels"], conclusion.level_fields, strict=False):
        level.update(fields)
    write_json(path / "summary.json", summary)
    write_plots(analysis, conclusion.headline, Wording(lang))
    return Result(analysis, conclusion)
