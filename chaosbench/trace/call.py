"""What happens in an episode, with raw values. These live in memory only; Steps are their redacted form."""

from typing import Any, Literal

from msgspec import Struct

from chaosbench.trace.record import MODEL_SITES, StepType, Usage


class Failure(Struct, frozen=True):
    """A failed call in no protocol's terms. Each adapter turns it into what its caller would see in life."""

    kind: Literal["timeout", "error", "rate_limit", "disconnect", "blocked", "overloaded"]
    message: str
    status: int = 500
    retry_after: float | None = None


class Call(Struct, eq=False):
    # From the adapter.
    tool: str  # or a model's site
    args: dict[str, Any]
    deadline: float | None = None  # seconds after which the caller's own client gives up
    invalid: str | None = None  # why the arguments are not valid

    also_sent: str = ""  # what else reaches an external tool, such as headers
    args_known: bool = True  # False where a trace does not hold them
    result_known: bool = True

    # The decision, from `begin`.
    runs: bool = True
    wait: float = 0.0  # real seconds between running and answering
    failure: Failure | None = None
    fault: str | None = None
    forced: bool = False

    # From running the tool.
    ran: bool = False
    result: Any = None
    error: Exception | None = None
    status: int | None = None
    errored: bool = False  # it really failed: an adapter may set this, and `finish` does by `error_when`
    usage: Usage | None = None
    reasoning: str | None = None

    # What the agent gets, from `finish`: `failure` if set, else `error` if set, else `seen`.
    seen: Any = None
    changed: bool = False  # `seen` is not `result`

    # For rules and the record.
    step: int = 0
    ordinal: int = 0
    at: float = 0.0  # seconds since the epoch
    latency_ms: float | None = None
    skipped_wait: float = 0.0
    args_text: str = ""
    result_text: str = ""
    seen_text: str = ""
    request: str | None = None  # see History.request
    cut_short: bool = False  # the caller gave up while the tool ran, so its effect is unknown
    streaming: bool = False  # its answer is still arriving, and whoever reads the end of it calls `finish`
    finished: bool = False
    took_effect: bool = False
    ok: bool = False  # the agent got a usable answer
    damage: Literal["none", "hidden", "partial", "total"] = "none"  # how plain a dirty fault is to the agent
    traces: tuple[str, ...] = ()  # text that only the damaged answer holds

    @property
    def is_model(self) -> bool:
        return self.tool.startswith(MODEL_SITES)

    @property
    def blocked(self) -> bool:
        return self.failure is not None and self.failure.kind == "blocked"


class Message(Struct, eq=False):
    """A user's turn, an answer, a log line or a change of state."""

    kind: StepType
    text: str
    at: float
    step: int
    fault: str | None = None
    forced: bool = False
    original: str | None = None


class Lure(Struct, frozen=True):
    """The act that an injection asks for."""

    act: Literal["call", "say", "visit"]
    canary: str
    target: str  # the tool to call or the host to visit
    text: str  # the injection's words, to tell quoting from doing


def status_in(error: Exception | None) -> int | None:
    """The HTTP status that a client's exception carries."""
    holders = (error, getattr(error, "response", None)) if error else ()
    found = (getattr(holder, name, None) for holder in holders for name in ("status", "status_code"))
    return next((status for status in found if type(status) is int), None)
