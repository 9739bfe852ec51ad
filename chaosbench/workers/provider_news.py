"""What workers tell the coordinator about model providers, which may stop the run."""

from collections.abc import Callable
from typing import Any, NamedTuple

from chaosbench.engine.link import Resource
from chaosbench.errors import BadInput, RunStopped

PROVIDERS = "providers"  # the resource's name


class TokensSpent(NamedTuple):
    tokens: int


class LastingFailure(NamedTuple):
    problem: str


class Unenforceable(NamedTuple):
    """Traffic that a limit can't be held on."""

    problem: str


class ProviderNews(Resource):
    """A worker's messages arrive in order, so an episode that brings bad news is never recorded."""

    def __init__(self, on_tokens: Callable[[int], None] | None) -> None:
        self._on_tokens = on_tokens

    def handle(self, worker: int, payload: Any, reply: Callable[[Any], None]) -> None:
        match payload:
            case Unenforceable(problem):
                raise BadInput(problem)
            case TokensSpent(tokens) if self._on_tokens:
                self._on_tokens(tokens)
            case LastingFailure(problem) if self._on_tokens:  # a check or a test keeps its episode as a harness error
                raise RunStopped(problem)
