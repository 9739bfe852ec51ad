"""Sends a request to its provider within the run's limits, and waits out the provider's own failures."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from chaosbench.attach.http.transit import Reply, Transit
from chaosbench.attach.models.backoff import Backoff
from chaosbench.attach.models.budget import Spending
from chaosbench.attach.models.failures import ProviderFailure, lost, refused
from chaosbench.attach.models.kept_replies import KeptReplies
from chaosbench.attach.models.recognition import ModelRequest, reply_data
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput, EpisodeOver
from chaosbench.trace.call import Call
from chaosbench.trace.record import Usage
from chaosbench.workers.provider_news import PROVIDERS, LastingFailure

_UNREACHED_SECONDS = 3.0  # for an address that has never answered, which is more likely wrong than down
_MOST_FAILURES_ALONE = 6  # of one request, while the provider answers others
_MOST_RERUNS = 5


class Providers:
    """What one worker's episodes share at the model boundary."""

    def __init__(self, harness: Harness) -> None:
        folder = harness.options.get("replies")
        try:
            self.kept = KeptReplies(Path(folder) if folder else None)
        except OSError as error:
            raise BadInput(f"--replies {folder}: {error.strerror}. Name a folder that can be written to.") from None
        self.spending = Spending(harness)
        self.backoffs: defaultdict[tuple[str, str | None], Backoff] = defaultdict(Backoff)  # by host and model
        self.reruns: Counter[str] = Counter()  # by trace id
        self.leases = count()


providers_of: dict[Harness, Providers] = {}


@contextmanager
def using_providers(harness: Harness) -> Iterator[None]:
    """Without it, as for the proxy alone, requests are sent once and held to no limit."""
    providers_of[harness] = Providers(harness)
    try:
        yield
    finally:
        del providers_of[harness]


class Sending:
    """One request on its way to the provider. Waits and failed tries are on the harness's account, not the agent's."""

    def __init__(
        self, providers: Providers, episode: LiveEpisode, request: ModelRequest, transit: Transit, call: Call | None
    ) -> None:
        self._providers, self._episode, self._request = providers, episode, request
        self._transit, self._call = transit, call
        self._backoff = providers.backoffs[request.host, request.model]
        self._was_held = False
        self.lease = str(next(providers.leases))
        self.sent_at: float | None = None  # while a try is under way, or after one was answered

    async def send(self, body: bytes | None, *, retries: bool) -> Reply:
        """A stream that is still arriving, or a whole reply, which may be a failure that waiting did not cure."""
        try:
            return await self._send(body, retries)
        except Exception:
            raise
        except BaseException:
            if self._was_held and retries and self._episode.ended is None and self._episode.abnormal_end is None:
                self.run_again(ProviderFailure("passing", "the agent's own timer ran out while its request waited"))
            raise

    def run_again(self, failure: ProviderFailure) -> None:
        """Give the episode up, after a failure that the agent has noticed."""
        episode, reruns = self._episode, self._providers.reruns
        self._backoff.failed(None)
        reruns[episode.job.trace_id] += 1
        if reruns[episode.job.trace_id] > _MOST_RERUNS:
            self.stop(failure)
        elif episode.job.level_began is None:  # under load, its time has passed
            episode.state["run_again"] = True
        episode.end("harness_error", failure.told(self._request.host).strip())

    def stop(self, failure: ProviderFailure) -> None:
        episode = self._episode
        [problem] = episode.harness.redactor.digests([failure.told(self._request.host).strip()], episode.credentials)
        episode.harness.link.tell(PROVIDERS, LastingFailure(problem))

    async def _send(self, body: bytes | None, retries: bool) -> Reply:
        backoff, patience = self._backoff, self._episode.harness.scenario.limits.provider_seconds
        answers_before = backoff.answers
        for failures in count(1):
            ticket = await self._take_turn()
            began = self.sent_at = self._episode.clock()
            outcome: Reply | Exception
            try:
                outcome = await self._transit.send(body)
                failure = await self._failure_in(outcome)
            except Exception as error:
                outcome, failure = error, lost(error)
            finally:
                backoff.leave()
            if failure is None or failure.kind in ("rejected", "filtered"):
                backoff.answered()
                break
            self.sent_at = None
            self._providers.spending.release(self.lease)
            if not retries:
                break
            failing_for = backoff.failed(ticket) + failure.retry_after
            is_unreached = isinstance(outcome, Exception) and not backoff.answers
            if failure.kind == "lasting" or failing_for >= (
                min(patience, _UNREACHED_SECONDS) if is_unreached else patience
            ):
                self.stop(failure)
                break
            if (
                failures >= _MOST_FAILURES_ALONE
                and failure.status != 429
                and backoff.answers > answers_before + failures
            ):
                break  # it is this request that the provider can't take
            self._excuse(began, self._episode.clock())
            await self._hold(backoff.delay(failures, failure.retry_after))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _failure_in(self, reply: Reply) -> ProviderFailure | None:
        api = self._request.api
        if reply.status < 300 and reply.header("content-type").startswith(api.stream_type):
            return None
        await reply.gather()
        if reply.status in (307, 308):  # the client will ask again, elsewhere
            return None
        body = reply_data(reply)
        if self._request.is_side:  # a stored response may report its own failure, and a missing one is an answer
            return refused(body, reply) if reply.status in (401, 429) or reply.status >= 500 else None
        return refused(body, reply) if reply.status >= 300 or (isinstance(body, dict) and api.is_error(body)) else None

    async def _take_turn(self) -> int:
        request = self._request
        if self._providers.spending.is_limited and not request.is_side:
            model = Usage(request.model, 1, 1, provider=request.provider)
            opens_episode = len(self._episode.model_calls) <= 1
            await self._providers.spending.admit(self.lease, model, opens_episode, self._hold, self._transit.waiter)
        while True:
            ticket, seconds = self._backoff.enter()
            if ticket is not None:
                return ticket
            await self._hold(seconds)

    async def _hold(self, seconds: float) -> None:
        episode = self._episode
        if seconds > 0:
            now = episode.clock()
            self._excuse(now, now + seconds)
            await self._transit.waiter.sleep(episode, seconds)
            self._excuse(now + seconds, max(now + seconds, episode.clock()))  # a busy loop wakes late
            if episode.ended is not None:
                raise EpisodeOver

    def _excuse(self, start: float, end: float) -> None:
        """Take a stretch of time off the call's latency, and once off the episode's, whose calls may wait together."""
        episode, self._was_held = self._episode, True
        if self._call:
            self._call.at += end - start
        with episode.lock:
            excused_until = episode.state.get("excused_until", 0.0)
            episode.excused += max(0.0, end - max(start, excused_until))
            episode.state["excused_until"] = max(end, excused_until)
