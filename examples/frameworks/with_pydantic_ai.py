"""A support agent on pydantic-ai. Nothing in it knows about chaosbench."""

import os

import httpx
from pydantic_ai import Agent, RunContext

SHOP = "https://shop.example"

agent = Agent(f"openai:{os.environ.get('MODEL', 'gpt-4.1-mini')}")


@agent.tool_plain
def get_order(order_id: str) -> dict:
    """Look up an order."""
    return httpx.get(f"{SHOP}/orders/{order_id}").raise_for_status().json()


@agent.tool
async def refund_order(ctx: RunContext, order_id: str) -> dict:
    """Refund an order."""
    async with httpx.AsyncClient() as client:
        return (await client.post(f"{SHOP}/orders/{order_id}/refund")).raise_for_status().json()


if __name__ == "__main__":
    print(agent.run_sync("Has ORD-7 arrived?").output)
