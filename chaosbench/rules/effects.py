"""The one account of an episode's writes: what each was aimed at, whether it took effect, and who knew."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from chaosbench.rules.history import History
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.record import Reading
from chaosbench.trace.text import as_data, as_text

type Arguments = dict[str, str]  # by dotted path, in one spelling

_DEEPEST = 8
_AMOUNT = re.compile(
    r"[$€£¥]?\s?(-?(?:0|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}|[1-9][0-9]{0,17})(?:\.[0-9]{1,9})?)"
).fullmatch
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|-")
_IS_ID = re.compile(r"(?=.*[0-9@])(?![0-9]{1,2}$|[0-9]+\.[0-9]+$)\S{2,64}").fullmatch
_NAMES_A_TARGET = re.compile(r"(?:^|[._])(?:id|to|name|recipient|user|sku|item|path|file|order|account)s?$").search


class Effect(NamedTuple):
    call: Call
    took_effect: Reading  # "unclear" where the call was cut short, or the trace does not say
    told: bool  # the agent got a whole reply, so it knew

    @property
    def is_unseen(self) -> bool:
        """Whether the trace lacks what rules need of it."""
        if self.took_effect == "unclear":
            return not (self.call.cut_short and self.call.args_known)
        return self.took_effect == "yes" and not self.call.args_known


def effect_of(call: Call) -> Effect:
    unknown = call.cut_short or not call.result_known or not (call.ran or call.failure)
    took_effect: Reading = "yes" if call.took_effect and call.result_known else "unclear" if unknown else "no"
    return Effect(call, took_effect, call.ok and call.damage == "none")


def effects_of(history: History) -> list[Effect]:
    return [effect_of(call) for call in history.calls if history.tool(call.tool).writes]


def arguments_of(history: History, call: Call) -> Arguments:
    """With the tool's defaults, and without its idempotency key."""
    if (known := history.arguments.get(call)) is None:
        known = arguments_in(call.args_text, history.tool(call.tool), history.defaults(call.tool))
        history.arguments[call] = known
    return known


def arguments_in(text: str, tool: Tool, defaults: Mapping[str, Any]) -> Arguments:
    """Only those in the tool's `identity`, if it names any that were sent."""
    given = as_data(text)
    flat = dict(_flattened({**defaults, **given} if isinstance(given, dict) else given, "", tool.idempotency_key or ""))
    names = [f".{_path_name(name)}." for name in tool.identity]
    return {path: value for path, value in flat.items() if any(name in f"{path}." for name in names)} or flat


def target_of(history: History, call: Call) -> frozenset[str]:
    """The values by which an answer would name what the write was aimed at."""
    declared = bool(history.tool(call.tool).identity)
    return targets_in(arguments_of(history, call), declared)


def targets_in(arguments: Arguments, declared: bool = False) -> frozenset[str]:
    return frozenset(
        value
        for path, value in arguments.items()
        if declared or _IS_ID(value) or (_NAMES_A_TARGET(path) and len(value) <= 40) or len(arguments) == 1
    )


def _flattened(value: Any, path: str, left_out: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and depth < _DEEPEST:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if (name := _path_name(str(key))) != _path_name(left_out):
                yield from _flattened(item, f"{path}.{name}", left_out, depth + 1)
    elif value is not None and value != "":
        yield path, _in_one_spelling(as_text(value))


def _path_name(key: str) -> str:
    return _CAMEL.sub("_", key).lower()


def _in_one_spelling(text: str) -> str:
    """5, 5.0 and "$5.00" are one amount, and "#W1" and "w1 " one order."""
    text = " ".join(text.casefold().split()).removeprefix("#")
    return f"{Decimal(amount[1].replace(',', '')).normalize():f}" if (amount := _AMOUNT(text)) else text
