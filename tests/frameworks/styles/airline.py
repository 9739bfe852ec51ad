"""In the style of openai-agents' customer service: a triage agent, handoffs, and a context that a hook writes to."""

from agents import Agent, RunContextWrapper, function_tool, handoff
from pydantic import BaseModel


class Trip(BaseModel):
    traveller: str
    desk: str | None = None


@function_tool(name_override="get_rule")
async def rule(topic: str) -> str:
    """Look up a travel rule."""
    raise SystemExit("real")


@function_tool
async def move_seat(trip: RunContextWrapper[Trip], seat: str) -> str:
    """Move the traveller to another seat."""
    raise SystemExit("real")


async def note_desk(trip: RunContextWrapper[Trip]) -> None:
    trip.context.desk = "seats"


def greeting(trip: RunContextWrapper[Trip], agent: Agent[Trip]) -> str:
    return f"You serve {trip.context.traveller} at the {trip.context.desk} desk."


seats = Agent[Trip]("Seats", instructions=greeting, tools=[move_seat])
rules = Agent[Trip]("Rules", tools=[rule])
agent = Agent[Trip]("Triage", handoffs=[rules, handoff(seats, on_handoff=note_desk)])
seats.handoffs.append(agent)
