import os

from shop import really
from smolagents import CodeAgent, OpenAIModel, Tool, ToolCallingAgent, tool


@tool
def get_order(order_id: str) -> str:
    """Look up an order.

    Args:
        order_id: The order's id.
    """
    return really("get_order")


class Refund(Tool):
    name = "refund"
    description = "Refund an order."
    inputs = {"order_id": {"type": "string", "description": "The order's id."}}
    output_type = "string"

    def forward(self, order_id: str) -> str:
        return really("refund")


model = OpenAIModel("gpt-4o", api_base=os.environ["OPENAI_BASE_URL"])
agent = ToolCallingAgent([get_order, Refund()], model)
coder = CodeAgent([get_order, Refund()], model)
