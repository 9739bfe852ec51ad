"""Finds a fault by name: built in (the file's name), installed (an entry point) or the user's (module:Class)."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any
lazy from importlib.metadata import entry_points

import msgspec

from chaosbench.errors import suggest
from chaosbench.faults.base import DirtyFault, FailingFault, Fault, UserFault
from chaosbench.scenario.code import resolve


def built_in(channel: str) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(import_module(f"chaosbench.faults.{channel}").__path__)]


def make_fault(channel: str, name: str, settings: Mapping[str, Any]) -> Fault:
    """`name` may end in @ and what the fault is aimed at. Raises ValueError, worded for the user."""
    name, _, aim = name.partition("@")
    kind = _find(channel, name)
    bases = (UserFault,) if channel == "user" else (FailingFault, DirtyFault)
    if not (isinstance(kind, type) and issubclass(kind, bases)):
        raise ValueError(f"{name} is not a {channel} fault. Derive it from {' or '.join(b.__name__ for b in bases)}.")
    if aim:
        if kind.aim is None:
            raise ValueError(f"{name} can't be aimed. Remove @{aim}.")
        settings = {**settings, kind.aim: aim}
    try:
        return msgspec.convert({key: value for key, value in settings.items() if key != "weight"}, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{name}: {error}. It takes: {', '.join(('weight', *kind.__struct_fields__))}.") from None


def _find(channel: str, name: str) -> Any:
    if ":" in name:
        return resolve(name)
    if name in built_in(channel):
        return getattr(import_module(f"chaosbench.faults.{channel}.{name}"), name.title().replace("_", ""))

    installed = entry_points(group=f"chaosbench.faults.{channel}")
    if name not in installed.names:
        raise ValueError(f"'{name}' is not a {channel} fault. {suggest(name, [*built_in(channel), *installed.names])}")
    return installed[name].load()
