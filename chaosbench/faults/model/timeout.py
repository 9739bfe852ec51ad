from chaosbench.faults.tool import timeout


class Timeout(timeout.Timeout, frozen=True):
    """The client times out, and the model was never asked."""
