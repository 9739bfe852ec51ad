"""A load test's answer, and its pictures."""

from functools import partial

import msgspec

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.summary import Summary
from chaosbench.analysis.verdicts import EXITS
from chaosbench.api.load import plots as plots
from chaosbench.api.load import words as words
from chaosbench.api.load.result import LoadAssessment, assess_load
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording

_FIGURES = {
    "timeline": ("Timeline", "时间线"),
    "latency": ("Latency against load", "延迟与负载"),
    "map": ("Noise by load", "噪声与负载"),
}


def load_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    test = assess_load(analysis)
    settings, first = test.settings, test.first_to_give
    unsure = analysis.summary.problems or not all(level.measured.valid for level in test.levels)
    if test.verdict != "passed" and analysis.summary.health == "green":
        analysis.summary.health = "yellow"
    return Conclusion(
        EXITS[test.verdict] if settings.gate else Exit.COULD_NOT_TELL if unsure else Exit.DONE,
        words.headline(test, say),
        words.reasons(test, say),
        words.tables(test, say),
        figures={say(*title): f"{name}.svg" for name, title in _FIGURES.items()},
        fields={
            "highest_load": test.highest_load,
            "gives_way_first": first.culprit.metric if first and first.verdict == "failed" and first.culprit else None,
            **({"verdict": test.verdict} if settings.gate else {}),
        },
        level_fields=[msgspec.to_builtins(level.measured) | {"outcome": level.verdict} for level in test.levels],
        files=partial(_files, analysis.summary, test, say),
    )


def _files(summary: Summary, test: LoadAssessment, say: Wording) -> dict[str, bytes]:
    slow = summary.thresholds.get("latency_p95_ms")
    drawings = (
        plots.timeline(test, say),
        plots.latency(test, slow.value if slow else None, say),
        plots.noise_by_load(test, say),
    )
    return {f"{name}.svg": drawing.svg().encode() for name, drawing in zip(_FIGURES, drawings, strict=True)}
