"""In the style of pydantic-ai's bank support: deps that hold a database, and a structured output."""

import sqlite3
from dataclasses import dataclass

from pydantic import BaseModel
from pydantic_ai import Agent, RunContext


@dataclass
class Ledger:
    connection: sqlite3.Connection

    async def holder(self, account: int) -> str:
        raise SystemExit("real")


@dataclass
class Caller:
    account: int
    ledger: Ledger


class Advice(BaseModel):
    advice: str
    freeze: bool


agent = Agent("openai-chat:gpt-4o", deps_type=Caller, output_type=Advice)


@agent.instructions
async def holder(run: RunContext[Caller]) -> str:
    return f"You serve {await run.deps.ledger.holder(run.deps.account)}."


@agent.tool
async def get_balance(run: RunContext[Caller]) -> str:
    """Give the account's balance."""
    raise SystemExit("real")
