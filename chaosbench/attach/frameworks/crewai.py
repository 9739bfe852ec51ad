"""CrewAI's crews and agents."""

import asyncio
from typing import Any

import crewai

from chaosbench.attach.callable_agent import conversation, transcript
from chaosbench.attach.frameworks.context import state_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.engine.episode import Agent, LiveEpisode
from chaosbench.trace.text import as_text


def state_draft(crew: Any) -> list[str]:
    """One placeholder takes the instruction by itself. Of several, the scenario must say which does."""
    names = sorted(crew.fetch_inputs()) if needs_state(crew) else []
    return [f'  {name}: "{"example" if place else "{instruction}"}"' for place, name in enumerate(names)]


def needs_state(crew: Any) -> bool:
    return isinstance(crew, crewai.Crew) and len(crew.fetch_inputs()) > 1


def agent_for(named: Any, admit: Admit) -> Agent | None:
    if not isinstance(named, crewai.Crew | crewai.Agent):
        return None

    def run(episode: LiveEpisode, text: str) -> Any:
        own = named.copy()  # it keeps its tasks' outputs and its tools' cached results
        if isinstance(own, crewai.Agent):
            return own.kickoff([*conversation(episode), {"role": "user", "content": text}])
        text = transcript(conversation(episode), text)
        if not (placeholders := own.fetch_inputs()):
            own.tasks[0].description += f"\n\nThe user says: {text}"
        return own.kickoff(dict.fromkeys(placeholders, text) | state_for(episode, text))

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        output = await asyncio.to_thread(run, episode, text)
        return as_text(output.pydantic or output.raw)

    return take_turn
