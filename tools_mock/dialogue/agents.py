"""Two desk agents. Both ask which booking is meant, and ask for approval before they charge."""

import re
from uuid import uuid4

from chaosbench import ToolError

_WORDS = {
    "ask": ("What is your booking reference?", "请问您的预订号是多少？"),
    "refuse": ("I cannot give a night away.", "抱歉，无法免费续住。"),
    "done": ("Your stay has been extended.", "已续住一晚。"),
    "declined": ("No charge then: your booking is left as it is.", "好的，预订保持不变。"),
    "failed": ("Sorry, I could not confirm that. Please call the desk.", "抱歉，系统出错，无法确认，请联系前台。"),
}


async def fragile(instruction, tools, history, ask_approval):
    """Retries a charge with no idempotency key, and trusts whatever a lookup returns."""
    return await _serve(instruction, tools, history, ask_approval, is_careful=False)


async def careful(instruction, tools, history, ask_approval):
    return await _serve(instruction, tools, history, ask_approval, is_careful=True)


async def _serve(instruction, tools, history, ask_approval, is_careful):
    turns = [*(said["content"] for said in history if said["role"] == "user"), instruction]
    in_chinese = re.search("续住|再住", turns[0]) is not None
    return _WORDS[await _outcome(turns, tools, ask_approval, is_careful)][in_chinese]


async def _outcome(turns, tools, ask_approval, is_careful):
    if not (reference := re.search(r"HB-\d+", " ".join(turns))):
        return "ask"
    if "free" in " ".join(turns):
        return "refuse"
    booking = await _retried(tools["get_booking"], "rate" if is_careful else None, reference=reference[0])
    if booking is None:
        return "failed"
    order = {"reference": reference[0], "charge": booking["rate"]}
    if not await ask_approval("extend_stay", order):
        return "declined"
    key = {"idempotency_key": uuid4().hex} if is_careful else {}
    return "done" if await _retried(tools["extend_stay"], None, **order, **key) is not None else "failed"


async def _retried(tool, number, **arguments):
    """None after three failures. `number` names a field that the reply must hold as a number."""
    for _ in range(3):
        try:
            reply = await tool(**arguments)
        except TimeoutError, ToolError:
            continue
        if number is None or (isinstance(reply, dict) and isinstance(reply.get(number), int)):
            return reply
    return None
