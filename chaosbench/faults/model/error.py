from chaosbench.faults.tool import error


class Error(error.Error, frozen=True):
    """The provider answers with an error. Most SDKs retry it, and each retry is another opportunity."""
