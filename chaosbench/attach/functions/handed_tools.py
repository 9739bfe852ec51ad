"""Tools handed to the agent as its `tools` argument."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from chaosbench.engine.drivers import drive, drive_sync
from chaosbench.engine.episode import LiveEpisode
from chaosbench.errors import ToolError
from chaosbench.trace.call import Call


def deliver(call: Call) -> Any:
    """What a Python function gives its caller: the result, or the exception that such a failure raises in life."""
    if failure := call.failure:
        if failure.kind == "timeout":
            raise TimeoutError(f"{call.tool} {failure.message}")
        raise ToolError(failure.message and f"{call.tool}: {failure.message}", failure.status, failure.retry_after)
    if call.error is not None:
        raise call.error
    return call.seen


class HandedTools(Mapping[str, Callable[..., Any]]):
    """Each callable is tied to its episode, so it works from any thread. They are made on first use."""

    def __init__(self, episode: LiveEpisode, awaitable: bool) -> None:
        self._episode = episode
        self._awaitable = awaitable
        self._made: dict[str, Callable[..., Any]] = {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._made:
            if name not in self._episode.tools:
                raise KeyError(name)
            self._made[name] = self._make(name)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._episode.tools)

    def __len__(self) -> int:
        return len(self._episode.tools)

    def _make(self, name: str) -> Callable[..., Any]:
        episode = self._episode
        mock = episode.harness.binding(name).mock

        def call_of(positional: tuple[Any, ...], named: dict[str, Any]) -> Call:
            args = mock.arguments(positional, named) if positional else named
            return Call(name, args, invalid=mock.objection(args))

        async def awaitable_tool(*positional: Any, **named: Any) -> Any:
            await drive(episode, call := call_of(positional, named))
            return deliver(call)

        def plain_tool(*positional: Any, **named: Any) -> Any:
            drive_sync(episode, call := call_of(positional, named))
            return deliver(call)

        tool: Any = awaitable_tool if self._awaitable else plain_tool
        tool.__name__ = tool.__qualname__ = name
        tool.__doc__, tool.__signature__, tool.__annotations__ = mock.doc, mock.signature, mock.annotations
        return tool  # type: ignore[no-any-return]
