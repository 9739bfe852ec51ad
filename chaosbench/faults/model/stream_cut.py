from chaosbench.faults.tool.disconnect import Disconnect


class StreamCut(Disconnect, frozen=True):
    """The connection breaks halfway through a stream, or before an answer that is not streamed. It is still billed."""
