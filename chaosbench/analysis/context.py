"""What a scenario is validated against: the metrics and the faults that exist."""

from chaosbench.analysis.metrics import METRICS
from chaosbench.faults.catalogue import make_fault
from chaosbench.scenario.fields import Context


def new_context() -> Context:
    return Context({name: metric.higher_is_better for name, metric in METRICS.items()}, make_fault)
