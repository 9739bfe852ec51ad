"""Gives each episode its own copy of a tool's lru_cache.

A shared one would hand one episode's answers, damaged ones too, to the next, without any call to see.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from types import CellType, FrameType
from typing import Any

from chaosbench.engine.episode import current


@contextmanager
def cached_per_episode(cache: Any) -> Iterator[None]:
    """The cache is written in C and can't be changed, so what refers to it is pointed at a stand-in."""

    def stand_in(*positional: Any, **named: Any) -> Any:
        episode = current.get()
        if episode is None:
            return stand_in.__wrapped__(*positional, **named)  # type: ignore[attr-defined]
        own = episode.state.setdefault("caches", {})
        if stand_in not in own:
            own[stand_in] = lru_cache(**settings)(stand_in.__wrapped__)  # type: ignore[attr-defined]
        return own[stand_in](*positional, **named)

    settings = cache.cache_parameters()
    wraps(cache.__wrapped__)(stand_in)
    vars(stand_in).update(cache_clear=_clear_own, cache_info=cache.cache_info)
    cache.cache_clear()
    holders = _repoint(gc.get_referrers(cache), cache, stand_in)
    try:
        yield
    finally:
        _repoint(holders, stand_in, cache)
        cache.cache_clear()


def _clear_own() -> None:
    if episode := current.get():
        episode.state.pop("caches", None)


def _repoint(holders: list[Any], old: Any, new: Any) -> list[Any]:
    for holder in holders:
        if isinstance(holder, CellType):
            if holder.cell_contents is old:
                holder.cell_contents = new
        elif isinstance(holder, list):
            holder[:] = [new if item is old else item for item in holder]
        elif not isinstance(holder, FrameType):
            names = holder if isinstance(holder, dict) else getattr(holder, "__dict__", None)
            if isinstance(names, dict):
                for key in [key for key, value in list(names.items()) if value is old]:
                    _assign(names, key, new)
    return holders


def _assign(names: dict[Any, Any], key: Any, value: Any) -> None:
    # A class's attributes must be set through the class, or Python goes on using those that it has looked up.
    owners = (owner for owner in gc.get_referrers(names) if isinstance(owner, type)) if "__module__" in names else ()
    if owner := next(iter(owners), None):
        setattr(owner, key, value)
    else:
        names[key] = value
