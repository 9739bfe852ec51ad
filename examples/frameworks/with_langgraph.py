"""A support agent on LangGraph. Nothing in it knows about chaosbench."""

import os

import httpx
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

SHOP = "https://shop.example"


@tool
def get_order(order_id: str) -> dict:
    """Look up an order."""
    return httpx.get(f"{SHOP}/orders/{order_id}").raise_for_status().json()


@tool
async def refund_order(order_id: str) -> dict:
    """Refund an order."""
    async with httpx.AsyncClient() as client:
        return (await client.post(f"{SHOP}/orders/{order_id}/refund")).raise_for_status().json()


tools = [get_order, refund_order]
model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-4.1-mini")).bind_tools(tools)


def call_model(state: MessagesState) -> dict:
    return {"messages": [model.invoke([SystemMessage("You help customers with their orders."), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode(tools))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
agent = builder.compile()

if __name__ == "__main__":
    print(agent.invoke({"messages": [("user", "Has ORD-7 arrived?")]})["messages"][-1].text)
