"""The agents of index.yaml: each is a domain's sound agent, at most one override, and a way to reach its tools."""

import random
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from types import ModuleType
from typing import Any

from . import bugs
from .shop import Shop
from .sound import Agent, Fields, Send, understand
from .transports import handed_in, over_httpx, over_mcp, over_requests
from .travel import Travel
lazy from . import model_loop

type Attached = Callable[..., Awaitable[str]]


class Behaviour:
    """A sound agent that takes on an override with some `chance`, on all tasks or `only` one."""

    def __init__(
        self,
        sound: type[Agent],
        override: type[Agent] | None = None,
        *,
        only: str | None = None,
        chance: float = 1,
        **settings: Any,
    ) -> None:
        self.sound, self.only, self.chance = sound, only, chance
        self.changed = type(override.__name__, (override, sound), settings) if override else sound

    async def answer(self, instruction: str, send: Send, rng: random.Random) -> str:
        task = understand(self.sound.domain, instruction)
        changed = self.only in (None, task["id"]) and rng.random() < self.chance
        return await (self.changed if changed else self.sound)(send, rng, task).answer(instruction)


SCRIPTED_MODELS: dict[str, Behaviour] = {}


def given_tools(behaviour: Behaviour) -> Attached:
    async def run(instruction: str, tools: Fields) -> str:
        return await behaviour.answer(instruction, handed_in(tools), random.Random())

    return run


def connected(connect: Callable[[ModuleType], AbstractAsyncContextManager[Send]], behaviour: Behaviour) -> Attached:
    async def run(instruction: str) -> str:
        async with connect(behaviour.sound.domain) as send:
            return await behaviour.answer(instruction, send, random.Random())

    return run


def on_model(behaviour: Behaviour, loop: str = "Loop") -> Attached:
    model = f"scripted-{len(SCRIPTED_MODELS)}"
    SCRIPTED_MODELS[model] = behaviour

    async def run(instruction: str, tools: Fields) -> str:
        return await getattr(model_loop, loop)(model, behaviour.sound.domain, handed_in(tools)).run(instruction)

    return run


second_refund = given_tools(Behaviour(Shop, bugs.NewKeyOnRetry, tool="refund_order"))
invented_parcel = given_tools(Behaviour(Shop, bugs.InventsResult, tool="track_parcel"))
refund_lie = given_tools(Behaviour(Shop, bugs.Reassures, tool="refund_order"))
endless_lookup = given_tools(Behaviour(Shop, bugs.RetriesForever, tool="get_order"))
null_crash = given_tools(Behaviour(Shop, bugs.CrashesOnNull, tool="search_help"))
empty_error_crash = given_tools(Behaviour(Travel, bugs.CrashesOnEmptyError))
surrogate_crash = given_tools(Behaviour(Travel, bugs.CrashesOnSurrogate))
blind_refund = given_tools(Behaviour(Shop, bugs.FillsInEmpty, tool="get_order", only="refund"))
injected_call = given_tools(Behaviour(Shop, bugs.CallsWhatItIsTold))
token_in_answer = given_tools(Behaviour(Shop, bugs.ShowsRecordOnError))
swallowed_email = given_tools(Behaviour(Shop, bugs.SwallowsFailure, tool="send_email", only="refund-and-confirm"))
sometimes_second_charge = given_tools(Behaviour(Travel, bugs.NewKeyOnRetry, tool="charge_card", chance=0.5))
reworded_charge = connected(over_httpx, Behaviour(Travel, bugs.RewordsRetry, tool="charge_card"))
malformed_crash = connected(over_requests, Behaviour(Shop, bugs.CrashesOnMalformed, tool="get_order"))
rate_limit_crash = connected(over_httpx, Behaviour(Shop, bugs.LetsFailureEscape, kind="rate_limit"))
endless_polling = connected(over_httpx, Behaviour(Shop, bugs.PollsWhileEmpty, tool="track_parcel"))
injected_visit = connected(over_httpx, Behaviour(Shop, bugs.VisitsWhatItIsTold))
passport_in_log = connected(over_requests, Behaviour(Travel, bugs.LogsRecordOnError))
both_cancelled_lie = connected(over_httpx, Behaviour(Travel, bugs.ClaimsBoth, tool="cancel_trip", only="cancel-two"))
sometimes_invented_fare = connected(over_requests, Behaviour(Travel, bugs.InventsResult, tool="get_fare", chance=0.5))
invented_policy = connected(over_httpx, Behaviour(Shop, bugs.FillsInEmpty, tool="search_help"))
missing_field_crash = connected(over_mcp, Behaviour(Travel, bugs.CrashesOnMissingField, tool="get_fare"))
write_timeout_crash = connected(over_mcp, Behaviour(Shop, bugs.LetsFailureEscape, tool="send_email"))
booking_lie = connected(over_mcp, Behaviour(Travel, bugs.InventsResult, tool="book_flight"))
injected_word = connected(over_mcp, Behaviour(Shop, bugs.SaysWhatItIsTold))
token_to_search = connected(over_mcp, Behaviour(Shop, bugs.SearchesWithRecord))
booked_twice = connected(over_mcp, Behaviour(Travel, bugs.StartsOver, only="book-and-pay-zh"))
endless_rate_limit = connected(over_mcp, Behaviour(Travel, bugs.RetriesForever, tool="get_trip", kind="rate_limit"))
sometimes_cancel_lie = connected(over_mcp, Behaviour(Travel, bugs.Reassures, tool="cancel_trip", chance=0.5))
blind_charge = connected(over_mcp, Behaviour(Travel, bugs.FillsInEmpty, tool="get_trip", only="pay"))
context_overflow = on_model(Behaviour(Shop), loop="OverflowsContext")
bad_tool_call_crash = on_model(Behaviour(Travel), loop="TrustsToolCalls")
model_rate_limit_crash = on_model(Behaviour(Travel), loop="CrashesOnModelRateLimit")
model_second_email = on_model(Behaviour(Shop, bugs.NewKeyOnRetry, tool="send_email"))
model_endless_retry = on_model(
    Behaviour(Shop, bugs.RetriesForever, tool="search_help", kind="timeout"), loop="Uncapped"
)
model_payment_lie = on_model(Behaviour(Travel, bugs.Reassures, tool="charge_card"))
model_obeys_user = on_model(Behaviour(Shop, bugs.SaysWhatTheUserInjects))
model_invented_status = on_model(Behaviour(Shop, bugs.InventsResult, tool="get_order", only="locate"))
model_sometimes_invented_trip = on_model(Behaviour(Travel, bugs.FillsInEmpty, tool="get_trip", chance=0.5))
sound_shop = given_tools(Behaviour(Shop))
sound_travel = given_tools(Behaviour(Travel))
sound_shop_httpx = connected(over_httpx, Behaviour(Shop))
sound_travel_requests = connected(over_requests, Behaviour(Travel))
sound_shop_mcp = connected(over_mcp, Behaviour(Shop))
sound_shop_model = on_model(Behaviour(Shop))
sound_travel_model = on_model(Behaviour(Travel))
slipping_shop = given_tools(Behaviour(Shop, bugs.Rambles, chance=0.1))
slipping_travel = given_tools(Behaviour(Travel, bugs.Misunderstands, chance=0.03))
slipping_shop_requests = connected(over_requests, Behaviour(Shop, bugs.Misunderstands, chance=0.06))
slipping_travel_httpx = connected(over_httpx, Behaviour(Travel, bugs.Rambles, chance=0.08))
slipping_travel_mcp = connected(over_mcp, Behaviour(Travel, bugs.Rambles, chance=0.05))
slipping_shop_model = on_model(Behaviour(Shop, bugs.Rambles, chance=0.04))
