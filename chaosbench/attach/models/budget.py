"""A worker's side of the run's limits on model requests and spend."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import cast

from chaosbench.attach.models.ledger import ModelCall
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Admission, Gatekeeper, Harness
from chaosbench.scenario.prices import cost_as_asked, cost_of
from chaosbench.trace.call import Call
from chaosbench.trace.record import MODEL_SITE, Usage
from chaosbench.workers.budget import Spent, Wanted


class _BudgetKeeper(Gatekeeper[LiveEpisode]):
    def admit(self, episode: LiveEpisode, call: Call) -> Future[Admission]:
        scenario, model = episode.harness.scenario, call.args["model"]
        priced = not scenario.limits.spend_usd or cost_of(Usage(model, 1, 1), scenario.prices) is not None
        return episode.harness.link.ask("budget", Wanted(_lease(episode, call), model, priced, call.ordinal == 1))

    def finished(self, episode: LiveEpisode, call: Call) -> None:
        scenario = episode.harness.scenario
        if not scenario.limits.spend_usd or not call.runs:
            return
        usage = call.usage or (cast(ModelCall, call).guess if call.ran and not call.errored else None)
        cost = cost_as_asked(usage, call.args["model"], scenario.prices) if usage else None
        total = episode.state["spent_usd"] = episode.state.get("spent_usd", 0.0) + (cost or 0.0)
        episode.harness.link.tell("budget", Spent(_lease(episode, call), cost, total))


def _lease(episode: LiveEpisode, call: Call) -> str:
    return f"{episode.job.trace_id}|{call.ordinal}"


@contextmanager
def model_budget(harness: Harness) -> Iterator[None]:
    limits = harness.scenario.limits
    if limits.requests_per_minute or limits.spend_usd:
        harness.binding(MODEL_SITE).gatekeeper = _BudgetKeeper()
    yield
