"""Intercepts the HTTP clients of this process."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from types import ModuleType

from chaosbench.attach.http import httpx_hook, stdlib_hook, urllib3_hook
from chaosbench.attach.http.dispatch import dispatching
from chaosbench.attach.http.on_import import hooked_on_import
from chaosbench.attach.http.uploads import no_trace_upload
from chaosbench.engine.harness import Harness
from chaosbench.engine.patches import shared
lazy from chaosbench.attach.http.aiohttp_hook import hook


@contextmanager
def watching_http(harness: Harness) -> Iterator[None]:
    """Record tool and model requests in production. All are really sent, and none is refused."""
    with dispatching(harness, under_test=False), _hooks():
        yield


@contextmanager
def intercepting_http(harness: Harness) -> Iterator[None]:
    """Put tool and model requests on the call path, and refuse those that the scenario does not allow."""
    _hook_for_good()
    with dispatching(harness, under_test=True), no_trace_upload():
        yield


@cache
def _hook_for_good() -> AbstractContextManager[None]:
    """An agent's thread can outlive a run that was stopped, and must not then find the real services.

    Outside an episode the hooks change nothing.
    """
    held = _hooks()
    held.__enter__()
    return held


@shared
def _hooks() -> AbstractContextManager[None]:
    return hooked_on_import(
        {
            "httpx": httpx_hook.hook,
            "httpx2": httpx_hook.hook,
            "urllib3": urllib3_hook.hook,
            "aiohttp": _hook_aiohttp,
            "http.client": stdlib_hook.hook,
        }
    )


def _hook_aiohttp(module: ModuleType) -> AbstractContextManager[None]:

    return hook()
