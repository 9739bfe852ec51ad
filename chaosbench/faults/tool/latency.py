from chaosbench.faults.base import Effect, FailingFault, Seconds


class Latency(FailingFault, frozen=True):
    """The tool runs, and its answer comes late."""

    seconds: Seconds = 1.0

    def effect(self) -> Effect:
        return Effect(runs=True, wait=self.seconds)
