from google.adk.agents import Agent
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import FunctionTool, ToolContext
from shop import really


def get_order(order_id: str, tool_context: ToolContext) -> str:
    """Look up an order."""
    return really("get_order")


def refund(order_id: str) -> str:
    """Refund an order."""
    return really("refund")


agent = Agent(
    name="shop",
    model=OpenAILlm(model="gpt-4o"),
    instruction="Help with orders.",
    tools=[get_order, FunctionTool(refund, require_confirmation=True)],
)
