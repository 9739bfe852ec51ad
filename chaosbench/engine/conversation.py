"""The user's turns, and the agent's reply to each."""

from chaosbench.engine.capture import flush_printed
from chaosbench.engine.episode import Agent, LiveEpisode


async def converse(agent: Agent, episode: LiveEpisode) -> None:
    for turn in (episode.task.instruction, *episode.task.turns):
        if episode.abnormal_end is None:
            reply = await agent(episode, episode.user_says(turn))
            if episode.ended is None:
                flush_printed(episode)
                episode.agent_says(reply)
