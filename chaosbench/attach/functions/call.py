"""One call of an intercepted function: whose it is, what answers it, and what its caller gets."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from types import FunctionType
from typing import Any
from weakref import WeakSet

from chaosbench.attach.containment.callers import users_line
from chaosbench.attach.containment.refusals import refuse, yaml_list
from chaosbench.attach.functions.handed_tools import deliver
from chaosbench.attach.functions.targets import Target
from chaosbench.engine.drivers import drive, drive_sync
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import Mock, in_mock, reaching_out
from chaosbench.errors import EpisodeOver, ToolError
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call

# The live tools that are running. A tool that calls itself, or its own sync twin, is still one call.
running_live: ContextVar[tuple[str, ...]] = ContextVar("chaosbench_running_live", default=())

# Harnesses whose run is over. An agent's thread can outlive its run, and must not reach the real tools then.
finished: WeakSet[Harness] = WeakSet()

Real = Callable[[], Any]


class Route:
    """A function as one harness's tool, whose calls are only watched."""

    guards_strays = False  # whether calls from no episode are its business

    def __init__(self, harness: Harness, name: str, target: Target) -> None:
        self.harness = harness
        self.name = name
        self.target = target
        self._is_async = target.is_async
        self._tool = tool = harness.binding(name).tool
        self._is_live = harness.binding(name).is_live
        self._mock = harness.binding(name).mock
        self._checker = self._mock if tool.mock or tool.args_schema else Mock(name, Tool(mock=_shaped_like(target)))
        self._defaults: dict[str, Any] = {}
        self._unwanted: set[str] = set()

    def serves(self, episode: LiveEpisode) -> bool:
        return episode.harness is self.harness and episode.ended is None

    def answer(self, episode: LiveEpisode, real: Real, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        run: Real | None
        try:
            nameless, args = self.target.arguments(positional, named)
        except TypeError as error:
            call = Call(self.name, self._checker.arguments(positional, named), invalid=str(error))
            run = real if self._is_live else partial(_raise, TypeError(f"{self.name}() {error}"))
        else:
            if nameless:
                args = self._checker.arguments(tuple(nameless), args)
            wanted = self._defaults | {name: value for name, value in args.items() if name not in self._unwanted}
            call = Call(self.name, args, invalid=self._checker.objection(wanted))
            mocked = None if self._tool.recording else partial(self._mock.answer, episode.world, wanted)
            run = real if self._is_live else mocked
        if self._is_async:
            return self._answer_async(episode, call, run)
        return self._answer_sync(episode, call, run)

    def _answer_sync(self, episode: LiveEpisode, call: Call, run: Real | None) -> Any:
        pending = []

        def run_leaving_coroutines() -> Any:
            if inspect.iscoroutine(result := run() if run else None):
                pending.append(result)
                return None
            return result

        with running_live.set((*running_live.get(), self.name)):
            drive_sync(episode, call, run_leaving_coroutines)
        return pending[0] if pending else deliver(call)

    async def _answer_async(self, episode: LiveEpisode, call: Call, run: Real | None) -> Any:
        with running_live.set((*running_live.get(), self.name)):
            await drive(episode, call, run)
        return deliver(call)

    def answer_stray(self, real: Real) -> Any:
        return real()


class RouteUnderTest(Route):
    """A function as a tool in a run. Raises ValueError if the tool's mock can't stand in for it."""

    guards_strays = True

    def __init__(self, harness: Harness, name: str, target: Target) -> None:
        super().__init__(harness, name, target)
        if self._tool.mock is not None:
            self._fit_mock()

    def _fit_mock(self) -> None:
        """A mock may leave out the function's optional parameters, and need not repeat their defaults."""
        real, mock = _by_name(self.target.signature), _by_name(self._mock.signature)
        self._defaults = {
            name: parameter.default
            for name, parameter in real.items()
            if _is_optional(parameter) and name in mock and not _is_optional(mock[name])
        }
        if not _is_open(self._mock.signature):
            self._unwanted = real.keys() - mock.keys()
        refused = [name for name in self._unwanted if not _is_optional(real[name])]
        lacking = [name for name in mock.keys() - real.keys() if not _is_optional(mock[name])]
        if refused or (lacking and not _is_open(self.target.signature)):
            raise ValueError(
                f"it takes ({', '.join(real)}), but its mock takes ({', '.join(mock)}). Use the same names"
            )

    def serves(self, episode: LiveEpisode) -> bool:
        """An episode that was cut off keeps its calls, so that they unwind its agent."""
        return episode.harness is self.harness and (episode.ended is None or episode.abnormal_end is not None)

    def answer(self, episode: LiveEpisode, real: Real, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if self.name not in episode.tools:
            refuse(
                self.harness,
                f"The agent called {self.name}, which is not under tools and was refused{users_line()}. "
                f"Declare it, or let it run as it is with {yaml_list('allow_tools', self.name)}.",
            )
            raise ToolError(f"{self.name} is not declared")
        if self.target.caches and any(map(_was_used, self.target.caches)):
            episode.setup_problem(
                f"{self.name} was reached through a cache that all episodes share, whose hits can't be seen. "
                "Call it by its name, or name a function that calls it."
            )
        return super().answer(episode, real, positional, named)

    def _answer_sync(self, episode: LiveEpisode, call: Call, run: Real | None) -> Any:
        with running_live.set((*running_live.get(), self.name)):
            drive_sync(episode, call, run)
        return deliver(call)

    def answer_stray(self, real: Real) -> Any:
        self.harness.note(
            f"A call of {self.name} belonged to no running episode, so it met no faults and no rules. "
            "Hand work to other threads through a ThreadPoolExecutor, and wait for it before answering."
        )
        if self._tool.live and not self._tool.forbidden:
            with reaching_out.set(True):
                return real()
        raise ToolError(f"{self.name} was called outside any episode")


def dispatch(routes: tuple[Route, ...], function: FunctionType, positional: tuple[Any, ...], named: Any) -> Any:
    """Do what an intercepted function does in place of its own code."""
    real = partial(function, *positional, **named)
    episode = current.get()
    if episode is not None and episode.harness in finished:
        raise EpisodeOver
    ours = [route for route in routes if route.serves(episode)] if episode else []
    if not ours and (episode is None or episode.ended is not None):
        episode, ours = None, [route for route in routes if route.guards_strays]
    if not ours or in_mock.get():
        return real()
    route = ours[0]
    if len(ours) > 1 or route.target.receiver is not None:  # a method is one tool on one object, and not on the next
        receiver = positional[0] if positional else None
        fitting = [route for route in ours if route.target.receiver is receiver]
        fitting = fitting or [route for route in ours if route.target.is_for(receiver)]
        if not fitting:
            return real()
        route = fitting[0]
        if any(other.name != route.name for other in fitting):  # it might be any of them
            episode = None
    if route.name in running_live.get():
        return real()
    return route.answer(episode, real, positional, named) if episode else route.answer_stray(real)


def _shaped_like(target: Target) -> Callable[..., None]:
    def shape() -> None: ...

    vars(shape)["__signature__"] = target.signature
    return shape


def _by_name(signature: inspect.Signature) -> dict[str, inspect.Parameter]:
    return {name: p for name, p in signature.parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _is_open(signature: inspect.Signature) -> bool:
    return len(_by_name(signature)) < len(signature.parameters)


def _is_optional(parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty


def _was_used(cache: Any) -> bool:
    return bool(cache.cache_info().misses)


def _raise(error: Exception) -> None:
    raise error
