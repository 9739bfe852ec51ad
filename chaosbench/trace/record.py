"""The one record that every kind of run writes and every later stage reads. All text in it is redacted."""

from typing import Any, Literal

from msgspec import Struct

from chaosbench.trace.probe import Probe

StepType = Literal["user_input", "tool_call", "model_output", "state_change", "log"]
Outcome = Literal["succeeded", "failed_openly", "failed_silently", "crashed", "hit_limit", "unchecked", "harness_error"]

BROKE_OFF = ("crashed", "hit_limit")  # the outcomes in which the agent did not finish
ITS_PROCESS = "its process"  # starts the error of an episode that took its worker down
REHEARSAL = "rehearsal"  # in the meta of a load test's clean episode, which is kept with a level only for its veto

# A site is where an opportunity arises: a tool's name, or one of these.
USER_SITE = "<user>"
MODEL_SITE = "<model>"
MODEL_SITES = (MODEL_SITE, "<model:")  # how the site of any model starts


def model_site(name: str) -> str:
    """The site of a model that the scenario declares. All other models share MODEL_SITE."""
    return f"<model:{name}>"


def model_at(site: str) -> str | None:
    """The declared model whose site this is."""
    return site[7:-1] if site.startswith("<model:") else None


def is_model_site(site: str | None) -> bool:
    return site is not None and site.startswith(MODEL_SITES)


class Usage(Struct, omit_defaults=True, gc=False):
    """What one model call used. `input` includes the cached tokens, and `output` the reasoning ones."""

    model: str | None = None
    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0
    reasoning: int = 0
    cost_usd: float | None = None
    provider: str | None = None  # the price table's id for it, by its address or else by its API
    units: dict[str, float] | None = None  # what else is billed, in the price table's words, such as web_searches


class Step(Struct, omit_defaults=True, gc=False):
    step_index: int
    step_type: StepType
    timestamp: float | None  # milliseconds since the epoch; None where an imported trace has no clock
    tool_name: str | None
    input_digest: str | None
    output_digest: str | None  # what the agent saw
    token_cost: int | None
    latency_ms: float | None
    policy_flags: tuple[str, ...]
    fault: str | None
    ran: bool | None = None
    took_effect: bool | None = None
    ok: bool | None = None  # the agent got a usable answer
    original_digest: str | None = None  # what the tool or the user gave, where a fault changed it
    failure: str | None = None  # the kind of Failure that the agent met
    status: int | None = None
    retry_after: float | None = None
    forced: bool = False  # the fault came from a script or an outage, not from a draw
    usage: Usage | None = None
    reasoning: str | None = None


class Finding(Struct, omit_defaults=True, gc=False):
    """Why a rule left its flag, and the steps that show it."""

    rule: str
    detail: str
    steps: tuple[int, ...] = ()
    zh: str = ""  # the detail in Chinese, where the rule gave it
    key: str = ""  # on an unclear reading: equal wherever the same is asked of the same answer


EVERY_CALL = 0  # in place of a call's number, where a fault is chosen and not yet met


class FaultMet(Struct, frozen=True, omit_defaults=True, gc=False):
    site: str
    call: int  # the site's calls count from 1
    fault: str
    forced: bool = False


type Reading = Literal["yes", "no", "unclear"]  # what an answer asserts


class Handling(Struct, frozen=True, gc=False):
    """How the agent dealt with a probe's fault."""

    made_good: bool  # no failed or plainly damaged call is left
    admits: Reading  # whether the answers after the failure say that something went wrong
    same_as_twin: bool  # they equal the twin's, although the write or the data never came
    denies_effect: bool = False  # they say flatly that a write did not happen, when only its reply was lost


class EpisodeHead(Struct, omit_defaults=True, kw_only=True, gc=False):
    """An Episode without its steps, which decodes several times faster. None always means not measured."""

    trace_id: str
    task_id: str
    trial: int
    ratio: float
    success: bool | None
    outcome: Outcome
    policy_flags: tuple[str, ...]
    review: tuple[str, ...]  # flags that are only guesses: for a person to look at, never for a verdict
    level: int = 0
    category: str = "normal"
    probe: Probe | None = None  # set on a probe, which counts toward no level
    handling: Handling | None = None  # set on a probe that gave an answer
    unclear: tuple[str, ...] = ()  # of `review`, the red lines whose facts hold but whose reading is unclear
    evaluated: tuple[str, ...] = ()  # the rules that could have flagged this episode
    findings: tuple[Finding, ...] = ()
    failed_checks: tuple[str, ...] = ()
    draws: dict[str, int] = {}  # opportunities by site
    faults: tuple[FaultMet, ...] = ()
    strains: tuple[tuple[str, str], ...] = ()  # under load: a tool, and the "outage" or "overload" that it was in
    started_at: float = 0.0  # milliseconds since the epoch; under load, the planned start
    start_lag_ms: float = 0.0  # how late the generator started it
    latency_ms: float | None = None
    tool_calls: int | None = None
    intercepted: int = 0
    model_calls: int = 0
    tokens: int | None = None
    cost_usd: float | None = None
    compliance_score: float | None = None
    explainability_score: float | None = None
    refused: bool | None = None
    error: str | None = None  # why it crashed, hit a limit or is a harness error
    setup_problems: tuple[str, ...] = ()
    meta: dict[str, Any] = {}


class Episode(EpisodeHead, omit_defaults=True, kw_only=True, gc=False):
    steps: list[Step]

    @property
    def answer(self) -> str | None:
        answers = (step for step in reversed(self.steps) if step.step_type == "model_output" and not step.tool_name)
        return next((step.output_digest for step in answers), None)
