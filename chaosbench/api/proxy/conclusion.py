"""The proxy sees calls and no answers, so it gives a count and no verdict."""

from chaosbench.analysis.analyse import Analysis
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording


def proxy_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    summary = analysis.summary
    episodes = sum(level.episodes for level in summary.levels)
    calls = sum(level.opportunities for level in summary.levels)
    faults = sum(level.faults for level in summary.levels)
    headline = say(
        f"The proxy injected {faults:,} faults in {calls:,} opportunities, over {episodes:,} episodes.",
        f"代理记录了 {episodes:,} 个回合：{calls:,} 次故障机会中注入了 {faults:,} 个故障。",
    )
    broken = any(problem.kind == "harness_error" for problem in summary.problems)
    return Conclusion(Exit.COULD_NOT_TELL if broken else Exit.DONE, headline)
