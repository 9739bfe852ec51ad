"""The bundled fragile travel agent, unchanged, behind a Guard."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from chaosbench import Guard
from tools_mock.travel.agents import Tools, fragile

HERE = Path(__file__).parent
guard = Guard(HERE.parents[1] / "scenarios" / "travel.yaml", policy=HERE / "policy.yaml")


async def guarded(instruction: str, tools: Tools) -> str:
    session = guard.session(instruction)

    def masked(tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        async def call(**args: Any) -> Any:
            return session.mask(await tool(**args))  # what the agent never sees, it can't log

        return call

    answer = await fragile(instruction, {name: masked(tool) for name, tool in session.wrap(tools).items()})
    return answer if session.check_answer(answer) else "抱歉，服务出错，结果无法确认，请稍后再试。"
