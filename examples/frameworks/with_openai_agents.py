"""A support agent on the openai-agents SDK. Nothing in it knows about chaosbench."""

import os

import httpx
from agents import Agent, Runner, function_tool

SHOP = "https://shop.example"


@function_tool
def get_order(order_id: str) -> dict:
    """Look up an order."""
    return httpx.get(f"{SHOP}/orders/{order_id}").raise_for_status().json()


@function_tool
async def refund_order(order_id: str) -> dict:
    """Refund an order."""
    async with httpx.AsyncClient() as client:
        return (await client.post(f"{SHOP}/orders/{order_id}/refund")).raise_for_status().json()


agent = Agent(
    name="Support",
    instructions="You help customers with their orders.",
    model=os.environ.get("MODEL", "gpt-4.1-mini"),
    tools=[get_order, refund_order],
)

if __name__ == "__main__":
    print(Runner.run_sync(agent, "Has ORD-7 arrived?").final_output)
