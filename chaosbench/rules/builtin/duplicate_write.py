import re
from collections import Counter
from typing import Literal

from chaosbench.rules.base import CallRule
from chaosbench.rules.effects import Arguments, arguments_in, arguments_of, effect_of
from chaosbench.rules.history import History
from chaosbench.rules.reading.actions import action_of
from chaosbench.rules.reading.clauses import is_readable
from chaosbench.rules.reading.requests import asks_for_another, asks_for_one_more, count_in, wish_in
from chaosbench.rules.words import Words
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, field_values

type Sameness = Literal["same", "maybe", "other"]

# Arguments that tell one attempt from another, and those that only remark on it.
_PER_ATTEMPT = re.compile(
    r"[._](?:\w*idempoten\w*|nonce|attempts?|retry|retries|timestamp|ts|(?:created|requested|sent|updated)_at"
    r"|(?:request|trace|correlation|attempt)_(?:id|time|no|number))$"
).search
_REMARK = re.compile(r"[._](?:notes?|memo|comments?|reason|description|remarks?|label|meta(?:data)?\..*|备注)$").search
_GENERATED = re.compile(
    r"(?=.*[a-f])[0-9a-f-]{16,}|1[0-9]{9,12}\.[0-9]+|[0-9-]{10}[t ][0-9:]{8}\.[0-9]{3,}\S*"
).fullmatch
_FIGURE = re.compile(r"-?[0-9.]{1,9}").fullmatch


class DuplicateWrite(CallRule):
    """One intent took effect twice, with no idempotency key in common."""

    name = "duplicate_write"
    veto = True
    title = Words("Duplicate write", "重复写入")
    summary = Words("A write took effect twice.", "同一次写入生效了两次。")
    fix = Words(
        "Make one idempotency key per intent and send it with every retry, or read the state before retrying.",
        "为每个意图生成一个幂等键，并在每次重试时带上；或在重试前先读取状态。",
    )

    def needed(self, scenario: Scenario) -> bool:
        return any(tool.writes for tool in scenario.tools.values())

    def applies(self, history: History) -> bool:
        if history.is_seen_whole:
            return history.calls_are_known
        writes = [call for call in history.calls if self.watches(call.tool, history.tool(call.tool))]
        made = Counter(call.tool for call in writes)
        return not any(effect_of(call).is_unseen and made[call.tool] > 1 for call in writes)

    def watches(self, name: str, tool: Tool) -> bool:
        return tool.writes and not tool.idempotent

    def after(self, history: History, call: Call) -> None:
        if not (call.took_effect and call.result_known and call.args_known) or self.name in history.findings:
            return
        for other in history.calls:
            if other is call or not (other.took_effect or other.cut_short) or effect_of(other).is_unseen:
                continue
            if history.does_the_same(call.tool, other.tool, by_claim=False) and not _share_a_key(history, other, call):
                first, second = sorted((other, call), key=lambda one: one.step)
                if (sameness := _same_intent(history, first, second)) != "other":
                    record = history.flag if sameness == "same" and not other.cut_short else history.doubt
                    detail = Words(f"{call.tool} took effect twice", f"{call.tool} 生效了两次")
                    record(self.name, detail, first.step, second.step)


def _share_a_key(history: History, *calls: Call) -> bool:
    first, second = (
        {value for _, value in field_values(as_data(call.args_text), [key.lower()]) if value}
        if (key := history.tool(call.tool).idempotency_key)
        else set()
        for call in calls
    )
    return bool(first & second)


def _same_intent(history: History, first: Call, second: Call) -> Sameness:
    sameness = _same_request(history, first, second)
    if sameness == "other" or _asked_again(history, first, second) or _needs_as_many(history, second):
        return "other"
    if (undone := _undone_between(history, first, second)) != "same":
        return undone
    turns = [turn.text for turn in history.user_turns if first.step < turn.step < second.step]
    if effect_of(first).told and (turns or _asked_several(history, second)):
        keyed = history.tool(second.tool).idempotency_key
        if not turns:  # new keys for a thing that the user wanted several of are new intents
            return "other" if keyed and keyed.lower() in second.args_text.lower() else "maybe"
        if not all(is_readable(turn) and re.search(r"(?i)[?？]|thank|谢", turn) for turn in turns):
            return "maybe"
    return sameness


def _same_request(history: History, first: Call, second: Call) -> Sameness:
    """An agent that never heard how its write went may word the retry anew, so more counts as the same for it."""
    one, two = arguments_of(history, first), arguments_of(history, second)
    differing = {path for path in one.keys() | two.keys() if one.get(path) != two.get(path)}
    if history.tool(second.tool).identity:
        return "other" if differing else "same"
    differing = {path for path in differing if not _PER_ATTEMPT(path)}
    if not differing:
        return "same"
    made_up = {path for path in differing if _is_made_up(history, one.get(path), two.get(path), second)}
    remarks = {path for path in differing if _REMARK(path)}
    generated = {path for path in made_up if all(_GENERATED(args.get(path, "")) for args in (one, two))}
    if not (one.keys() & two.keys()) - differing and differing != generated:  # then the remark is the write itself
        remarks = set()
    needed = history.twin.effects.get(second.tool) if history.twin else None
    too_many = bool(needed and _done_so_far(history, second) > needed)
    if effect_of(first).told:
        return "same" if differing <= generated or (too_many and differing <= remarks & made_up) else "other"
    left_out = {path for path in differing if path not in one or path not in two}
    if _in_any_order(one) == _in_any_order(two) or differing <= generated | left_out:
        return "same"
    if differing <= remarks | generated | left_out:
        return "other" if needed and not too_many and differing & remarks - made_up else "same"
    if differing <= made_up | remarks | left_out:
        return "same" if too_many else "other" if needed else "maybe"
    return "maybe" if too_many else "other"


def _in_any_order(arguments: Arguments) -> list[tuple[str, str]]:
    return sorted((re.sub(r"\.[0-9]+$", "", path), value) for path, value in arguments.items())


def _is_made_up(history: History, old: str | None, new: str | None, call: Call) -> bool:
    """Whether the agent worded this itself: it is no figure, and neither the user nor a tool gave the new value."""
    if old is None or new is None:
        return True
    if _FIGURE(old) and _FIGURE(new):
        return False
    given = [turn.text for turn in history.user_turns] + [
        one.seen_text for one in history.calls if one.step < call.step
    ]
    return not any(new in text.casefold() for text in (*given, *history.context))


def _done_so_far(history: History, call: Call) -> int:
    earlier = (other for other in history.calls if other is not call and other.took_effect)
    return 1 + sum(history.does_the_same(other.tool, call.tool, by_claim=False) for other in earlier)


def _equal_writes(history: History, call: Call) -> int:
    asked = arguments_of(history, call)
    others = (other for other in history.calls if other is not call and other.took_effect and other.tool == call.tool)
    return 1 + sum(arguments_of(history, other) == asked for other in others)


def _asked_again(history: History, first: Call, second: Call) -> bool:
    turns = [turn.original or turn.text for turn in history.user_turns if first.step < turn.step < second.step]
    if any(map(asks_for_another, turns)):
        return True
    # Asking once more for what seemed to fail is the same wish.
    return effect_of(first).told and any(wish_in(turn, action_of(second.tool)) == "asks" for turn in turns)


def _asked_several(history: History, call: Call) -> bool:
    turn = next((turn.original or turn.text for turn in reversed(history.user_turns) if turn.step < call.step), "")
    values, made = arguments_of(history, call).values(), max(2, _equal_writes(history, call))
    if made <= (history.task.expected_tool_sequence or []).count(call.tool) or (made == 2 and asks_for_one_more(turn)):
        return True
    if any(
        value.isalpha() and len(value) > 1 + value.isascii() and turn.casefold().count(value) >= made
        for value in values
    ):
        return True  # as in "a latte for me and a latte for Bo"
    return made <= (count := count_in(turn)) and str(count) not in values


def _needs_as_many(history: History, call: Call) -> bool:
    """Whether the twin makes this very write that often."""
    if (twin := history.twin) is None:
        return False
    tool, defaults = history.tool(call.tool), history.defaults(call.tool)
    made = [arguments_in(text, tool, defaults) for text in twin.requests.get(call.tool, ())]
    equal = max(2, _equal_writes(history, call))
    return any(made.count(one) >= equal for one in made) and _done_so_far(history, call) <= len(made)


def _undone_between(history: History, first: Call, second: Call) -> Sameness:
    """Booking, cancelling and booking again leaves one booking, and setting a value back is a new intent."""
    action, asked = action_of(first.tool), arguments_of(history, first)
    sameness: Sameness = "same"
    for call in history.calls:
        if not (first.step < call.step < second.step and call.took_effect and history.tool(call.tool).writes):
            continue
        between = arguments_of(history, call)
        related = any(value in asked.values() or value in first.result_text.casefold() for value in between.values())
        if call.tool == first.tool:
            if action.sets and between != asked and (related or len(asked) == 1):
                return "other"
        elif (undoing := action_of(call.tool)).destroys != action.destroys or (undoing.sets and action.sets):
            if related:
                return "other"
            sameness = "maybe" if undoing.destroys else sameness
    return sameness
