"""Writes everything that is derived from a run folder's episodes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.analysis.analyse import Analysis, analyse
from chaosbench.analysis.summary import Summary
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.page.sample import EpisodeSample
from chaosbench.report.page.writer import write_page
from chaosbench.report.plots.crossings import write_plots
from chaosbench.report.words.summary import run_notices
from chaosbench.report.words.wording import Language, Wording
from chaosbench.trace.files import replace_file, write_json
from chaosbench.trace.folder import Run, StoredThreshold
from chaosbench.trace.usage import reuse_in

type Conclude = Callable[[Analysis, Wording], Conclusion]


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


def publish(
    path: Path, conclude: Conclude, lang: Language = "en", overrides: Mapping[str, StoredThreshold] | None = None
) -> Result:
    """Assess a run, and write its summary, plots and page. `overrides` go over the run's own thresholds."""
    sample, say = EpisodeSample(), Wording(lang)
    analysis = analyse(Run(path), overrides, [sample])
    conclusion = conclude(analysis, say)
    conclusion.reasons[:0] = [line for line in run_notices(analysis.run, say) if line not in conclusion.reasons]
    summary: dict[str, Any] = msgspec.to_builtins(analysis.summary) | conclusion.fields
    for level, fields in zip(summary["levels"], conclusion.level_fields, strict=False):
        level.update(fields)
    if analysis.run.info.replies:
        summary["reused_replies"] = reuse_in(analysis.run.heads(probes=True)).replies
    if analysis.run.info.is_adaptive:
        summary["levels"] = sorted(summary["levels"], key=itemgetter("ratio"))
    write_json(path / "summary.json", summary)
    for name, content in conclusion.files().items():
        replace_file(path / name, content)
    write_plots(analysis, conclusion, say)
    write_page(analysis, conclusion, sample, say, overrides or {})
    return Result(analysis, conclusion)
