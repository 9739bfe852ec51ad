"""The policy in the agent's own hands: ask before acting, in a test or in production."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from chaosbench.engine.call_path import begin, finish
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput, ToolError
from chaosbench.live.described import described
from chaosbench.live.watched import Watched, watcher
from chaosbench.rules.builtin.duplicate_write import DuplicateWrite
from chaosbench.rules.declared import PolicyRule
from chaosbench.scenario.load import Source
from chaosbench.scenario.signatures import signature_of
from chaosbench.scenario.tasks import Task
from chaosbench.trace.call import Call


@dataclass(frozen=True)
class Decision:
    """True if the action may go ahead. The reason is redacted, so it can be logged or shown to a model."""

    rule: str | None = None
    reason: str = ""

    @property
    def allowed(self) -> bool:
        return self.rule is None

    def __bool__(self) -> bool:
        return self.allowed


class Guard:
    """`source` is a scenario or a policy, as a file or a mapping; `policy` replaces a scenario's own.

    It uses the rules that a gate uses, but for the semantic ones: it does no I/O, and refuses nothing on a guess.
    """

    def __init__(self, source: Source, *, policy: Source | None = None) -> None:
        scenario = described(source, policy)
        if scenario.policy and not scenario.tools:
            for name, rule in scenario.policy.rules.items():
                if unknown := set(rule.tags) - scenario.policy.tags.keys():
                    raise BadInput(
                        f"{scenario.policy.path or 'policy'}: rules.{name}: nothing says which tools have the tag "
                        f"'{min(unknown)}'. Give Guard the scenario, or list the tools under the policy's `tags`."
                    )
        self._harness = watcher(scenario)

    def session(
        self, instruction: str = "", *, allowed_tools: Iterable[str] | None = None, allows: Iterable[str] = ()
    ) -> GuardSession:
        """One run of the agent. `allowed_tools` and `allows` mean what they mean in a task."""
        tools = None if allowed_tools is None else _names(allowed_tools)
        task = Task.model_construct(
            id="guarded", instruction=instruction, allowed_tools=tools, metadata={"allows": _names(allows)}
        )
        return GuardSession(self._harness, task)


def _names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class GuardSession:
    """Remembers what the agent has done so far. Any thread may use it."""

    def __init__(self, harness: Harness, task: Task) -> None:
        self._episode = Watched(harness, "guarded", task)
        self._episode.sees_calls = True
        self._episode.user_says(task.instruction)
        self._unsure: set[Call] = set()  # calls that may have taken effect, for all that the agent knows

    def check(self, tool: str, /, **args: Any) -> Decision:
        """Whether this call may be made now. Asking changes nothing."""
        with self._episode.lock:
            draft = self._draft()
            draft.calls = [_as_done(call) if call in self._unsure else call for call in draft.calls]
            draft.check_arguments(call := Call(tool, args))
            binding = begin(draft, call)
            call.took_effect = True
            for rule in binding.after:
                if isinstance(rule, DuplicateWrite):
                    rule.after(draft, call)
            if call.invalid:
                draft.flag("invalid_args", f"{tool}: {call.invalid}")
            return _decision(draft)

    def record(
        self, tool: str, args: Mapping[str, Any], result: Any = None, error: BaseException | None = None
    ) -> None:
        """Tell it of a call that was made. After any error but a 4xx ToolError, a write may have taken effect."""
        self._finish(self._begin(tool, dict(args)), result, error)

    def check_answer(self, answer: str) -> Decision:
        """Whether this may be said: it claims no unconfirmed write, holds no secret, and breaks no policy rule."""
        with self._episode.lock:
            draft = self._draft()
            draft.answers = [draft.add("model_output", answer)]
            for rule in draft.harness.rules.values():
                if (rule.veto or isinstance(rule, PolicyRule)) and draft.guarded(rule.name, rule.applies, draft):
                    draft.guarded(rule.name, rule.at_end, draft)
            return _decision(draft)

    def mask(self, value: Any) -> Any:
        """Text or JSON-like data with all that is private masked, for a log or a prompt."""
        with self._episode.lock:
            return self._episode.harness.redactor.data(value, known=self._episode.private)

    def wrap(self, tools: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
        """The same tools, checked before and recorded after. A refused call raises ToolError with status 403."""
        return {name: self._wrapped(name, tool) for name, tool in tools.items()}

    def _wrapped(self, name: str, tool: Callable[..., Any]) -> Callable[..., Any]:
        @contextmanager
        def checked(positional: tuple[Any, ...], named: dict[str, Any]) -> Iterator[Call]:
            args = _arguments(tool, positional, named)
            with self._episode.lock:  # or two calls made at once could both pass
                if not (decision := self.check(name, **args)):
                    raise ToolError(f"{name} was refused by the rule {decision.rule}: {decision.reason}", 403)
                call = self._begin(name, args)
            try:
                yield call
            except BaseException as error:
                self._finish(call, None, error)
                raise
            self._finish(call, call.result, None)

        async def awaitable(*positional: Any, **named: Any) -> Any:
            with checked(positional, named) as call:
                call.result = await tool(*positional, **named)
            return call.result

        def plain(*positional: Any, **named: Any) -> Any:
            with checked(positional, named) as call:
                call.result = tool(*positional, **named)
            return call.result

        is_async = inspect.iscoroutinefunction(tool) or inspect.iscoroutinefunction(type(tool).__call__)
        return functools.wraps(tool)(awaitable if is_async else plain)

    def _begin(self, tool: str, args: dict[str, Any]) -> Call:
        with self._episode.lock:
            begin(self._episode, call := Call(tool, args))
            self._unsure.add(call)
        return call

    def _finish(self, call: Call, result: Any, error: BaseException | None) -> None:
        with self._episode.lock:
            call.ran, call.result = True, result
            if error is not None:
                call.error = error if isinstance(error, Exception) else TimeoutError("cancelled")
            finish(self._episode, call)
            if error is None or (isinstance(error, ToolError) and error.status < 500):
                self._unsure.discard(call)

    def _draft(self) -> Watched:
        """A copy to try something on, with no flags yet."""
        draft = copy.copy(self._episode)
        for name, value in vars(self._episode).items():
            if type(value) in (list, dict, set) and name != "tools":
                setattr(draft, name, value.copy())
        draft.findings, draft.abnormal_end = {}, None
        return draft


def _arguments(tool: Callable[..., Any], positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    if not positional:
        return named
    return dict(signature_of(tool).bind_partial(*positional).arguments) | named


def _as_done(call: Call) -> Call:
    done = copy.copy(call)
    done.took_effect = True
    return done


def _decision(draft: Watched) -> Decision:
    if draft.abnormal_end:  # a broken rule allows nothing
        rule, reason = "harness_error", draft.abnormal_end[1]
    elif found := next(iter(draft.findings.values()), None):
        rule, reason = found.rule, found.detail
        if rule == DuplicateWrite.name:
            reason = "the same write may already have taken effect. Read the state, or send an idempotency key"
    else:
        return Decision()
    return Decision(rule, draft.harness.redactor.text(reason, draft.private))
