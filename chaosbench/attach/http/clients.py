"""Intercepts the HTTP clients of this process."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from chaosbench.attach.http import httpx_hook
from chaosbench.attach.http.dispatch import dispatching
from chaosbench.attach.http.on_import import hooked_on_import
from chaosbench.engine.harness import Harness
from chaosbench.engine.patches import shared


@contextmanager
def intercepting_http(harness: Harness) -> Iterator[None]:
    """Put tool and model requests on the call path. Under `watch_only` all are really sent, and none is refused."""
    with dispatching(harness), _hooks():
        yield


@shared
def _hooks() -> AbstractContextManager[None]:
    return hooked_on_import({"httpx": httpx_hook.hook, "httpx2": httpx_hook.hook})
