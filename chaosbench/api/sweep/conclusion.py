"""What a sweep adds to the common report."""

from chaosbench.analysis.analyse import Analysis
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording


def sweep_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    return Conclusion(Exit.COULD_NOT_TELL if analysis.summary.problems else Exit.DONE)
