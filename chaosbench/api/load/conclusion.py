"""A load test's answer, and its pictures."""

import msgspec

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.verdicts import EXITS
from chaosbench.api.load import plots, words
from chaosbench.api.load.result import assess_load
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording

_FILES = ("timeline.svg", "latency.svg", "map.svg")


def load_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    test = assess_load(analysis)
    settings, first = test.settings, test.first_to_give
    summary, measures = analysis.summary, [level.measured for level in test.levels]
    unsure = summary.problems or any(measured.unmet_outages or not measured.valid for measured in measures)
    if not any(level.ratio for level in summary.levels):
        summary.safe_ratio = None  # no ratio was tested
    slow = summary.thresholds.get("latency_p95_ms")
    charts = [
        plots.timeline(test, say),
        plots.latency(test, slow.value if slow else None, say),
        plots.noise_by_load(test, say),
    ]
    if test.verdict != "passed" and summary.health == "green":
        summary.health = "yellow"
    return Conclusion(
        EXITS[test.verdict] if settings.gate else Exit.COULD_NOT_TELL if unsure else Exit.DONE,
        words.headline(test, say),
        words.reasons(test, say),
        words.tables(test, say),
        charts=charts,
        fields={
            "highest_load": test.highest_load,
            "gives_way_first": first.culprit.metric if first and first.verdict == "failed" and first.culprit else None,
            **({"verdict": test.verdict} if settings.gate else {}),
        },
        level_fields=[msgspec.to_builtins(level.measured) | {"outcome": level.verdict} for level in test.levels],
        files=lambda: {name: plots.sheet_of(chart).svg().encode() for name, chart in zip(_FILES, charts, strict=True)},
    )
