"""The rules that are red lines in a run."""

from collections.abc import Mapping

from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.thresholds import Threshold, own_vetoes
from chaosbench.trace.folder import RunInfo


def red_line_rules(info: RunInfo, thresholds: Mapping[str, Threshold]) -> set[str]:
    """The veto rules, less those that a threshold has relaxed."""
    rules = (METRICS[name].rule for name, threshold in thresholds.items() if threshold.veto)
    return set(filter(None, rules)) | own_vetoes(info)
