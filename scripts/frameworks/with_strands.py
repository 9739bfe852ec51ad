from shop import really
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.models.openai import OpenAIModel


@tool
def get_order(order_id: str) -> str:
    """Look up an order."""
    return really("get_order")


@tool
def refund(order_id: str) -> str:
    """Refund an order."""
    return really("refund")


def confirm(event: BeforeToolCallEvent) -> None:
    if event.tool_use["name"] == "refund" and event.interrupt("confirm", reason="Refund it?") != "yes":
        event.cancel_tool = "The user said no."


agent = Agent(OpenAIModel(model_id="gpt-4o"), tools=[get_order, refund], hooks=[confirm])
