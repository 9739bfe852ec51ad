"""A user who is played by the scenario's own function."""

import asyncio
import inspect
from functools import partial
from random import Random
from typing import Any

from chaosbench.engine.approvals import decision_in
from chaosbench.engine.conversation import Approval, Move, as_the_user_saw_it, seed_of_move
from chaosbench.engine.episode import LiveEpisode
from chaosbench.scenario.agent_context import call_with


class FunctionUser:
    """The function returns its next words, or True for yes and False for no: to the approval, or else to its goal."""

    def __init__(self, function: Any) -> None:
        self._function = function

    async def __call__(self, episode: LiveEpisode, approval: Approval | None) -> Move:
        play = partial(
            call_with,
            self._function,
            task=episode.task,
            history=as_the_user_saw_it(episode),
            approval=approval,
            world=episode.world,
            random=Random(seed_of_move(episode)),
        )
        seconds = episode.harness.scenario.limits.seconds
        try:
            async with asyncio.timeout(seconds) as limit:
                said = await asyncio.get_running_loop().run_in_executor(None, play)
                said = await said if inspect.isawaitable(said) else said
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"it took more than {seconds:g} s (limits.seconds)") from None
            raise
        return _as_move(said, approval)


def _as_move(said: Any, approval: Approval | None) -> Move:
    if isinstance(said, bool):
        return Move(approves=said) if approval else Move(ending="goal_met" if said else "gave_up")
    if not (isinstance(said, str) and said.strip()):
        raise TypeError(f"it returned {said!r:.80}. Return the user's next words, True or False.")
    approves = decision_in(said) if approval else None
    if approval and approves is None:
        raise ValueError(f"it was asked to approve {approval.tool}, and said neither yes nor no. Return True or False.")
    return Move(said, approves)
