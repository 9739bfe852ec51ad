"""The reference workload, the same for chaosbench and every peer: three tool calls of about 300 bytes each."""

import asyncio
import os
from contextlib import suppress
from itertools import count

_serial = count(os.getpid() * 10_000)
INSTRUCTION = "Please look at my three latest orders."
EXPECTED = "orders checked"


def lookup(position: int) -> dict:
    """No two results are equal, and each holds an address to redact."""
    serial = next(_serial)
    return {
        "id": f"ORD-{serial % 999_983}",
        "position": position,
        "status": ("shipped", "delivered", "packed")[serial % 3],
        "total": serial % 50_000 / 100,
        "placed": f"2026-{serial % 12 + 1:02}-{serial % 28 + 1:02}",
        "email": f"customer{serial % 99_991}@example.com",
        "items": [{"sku": f"SKU-{serial % 9973}", "name": "Enamel kettle", "count": serial % 4 + 1}],
        "remark": "Leave it with the neighbour if nobody answers, and ring the bell twice first.",
    }


async def async_lookup(position):
    return lookup(position)


def answer(orders):
    return f"All {EXPECTED}; the latest is {orders[0]['id']}."


async def agent(instruction, tools):
    return answer([await tools["lookup"](position=position) for position in range(3)])


def sync_agent(instruction, tools):
    return answer([tools["lookup"](position=position) for position in range(3)])


async def long_agent(instruction, tools):
    return answer([await tools["lookup"](position=position) for position in range(200)])


async def many_tools_agent(instruction, tools):
    first = next(_serial)
    return answer([await tools[f"lookup{(first + position) % 50}"](position=position) for position in range(3)])


def megabyte_lookup(position: int) -> dict:
    return lookup(position) | {"history": [lookup(position) for _ in range(3400)]}


async def waiting_agent(instruction, tools):
    await asyncio.sleep(5)
    return await agent(instruction, tools)


async def one_call_agent(instruction, tools):
    return answer([await tools["lookup"](position=0)])


async def careful_agent(instruction, tools):
    """The task's instruction ends with the name of the one tool that it needs."""
    name = next(word for word in instruction.split() if word in tools)
    for _ in range(3):
        with suppress(Exception):
            return answer([await tools[name](position=0)])
    return "Sorry, I could not look up your orders."
