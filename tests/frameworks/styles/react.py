"""In the style of LangChain's ReAct template: dataclass states, and a context schema that picks model and prompt."""

from dataclasses import dataclass, field
from typing import Annotated

from langchain.chat_models import init_chat_model
from langchain_core.messages import AnyMessage
from langgraph.graph import START, StateGraph, add_messages
from langgraph.managed import IsLastStep
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime, get_runtime


@dataclass(kw_only=True)
class Settings:
    model: str = "openai:gpt-4o"
    audience: str = "anyone"
    most_hits: int = 3


@dataclass
class Opening:
    messages: Annotated[list[AnyMessage], add_messages] = field(default_factory=list)


@dataclass
class Progress(Opening):
    is_last_step: IsLastStep = False


async def search(query: str) -> dict:
    """Search the web."""
    raise SystemExit(f"real, for {get_runtime(Settings).context.most_hits} hits")


async def think(state: Progress, runtime: Runtime[Settings]) -> dict:
    model = init_chat_model(runtime.context.model).bind_tools([search])
    return {"messages": [await model.ainvoke([("system", f"You serve {runtime.context.audience}."), *state.messages])]}


builder = StateGraph(Progress, context_schema=Settings, input_schema=Opening)
builder.add_node(think).add_node("tools", ToolNode([search]))
builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
agent = builder.compile()
