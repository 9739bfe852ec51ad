"""Turns a job's function into what Python callers get."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any

from chaosbench.errors import BadInput, RunStopped
from chaosbench.runner.options import RunKeywords
from chaosbench.scenario.signatures import parameters_of


def naming_keywords[**Given, Value](
    renamed: dict[str, str] | None = None,
) -> Callable[[Callable[Given, Value]], Callable[Given, Value]]:
    """Make a job's errors name its keywords, not its flags. `renamed` holds those that differ, by flag."""

    def decorate(job: Callable[Given, Value]) -> Callable[Given, Value]:
        @wraps(job)
        def run(*positional: Given.args, **named: Given.kwargs) -> Value:
            try:
                return job(*positional, **named)
            except (BadInput, RunStopped) as error:
                names = {*parameters_of(job), *RunKeywords.__optional_keys__}
                flags = {f"--{name.replace('_', '-')}": name for name in names}
                error.keywords = flags | {"--no-probes": "probes=False"} | (renamed or {})
                raise

        return run

    return decorate


def awaitable[**Given, Value](job: Callable[Given, Value]) -> Callable[Given, Coroutine[Any, Any, Value]]:
    """The same job with the same options, leaving the caller's event loop free."""

    @wraps(job)
    async def run(*positional: Given.args, **named: Given.kwargs) -> Value:
        return await asyncio.to_thread(job, *positional, **named)

    run.__name__ = run.__qualname__ = f"a{job.__name__}"
    return run
