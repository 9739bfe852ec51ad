"""The simulated user, played by a model or by the scenario's own function."""

from collections.abc import Iterator
from contextlib import contextmanager

from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput
from chaosbench.scenario.user import UserModel
lazy from chaosbench.attach.user.by_function import FunctionUser
lazy from chaosbench.attach.user.by_model import ModelUser


@contextmanager
def simulated_user(harness: Harness) -> Iterator[None]:
    player = harness.scenario.simulated_user
    if briefed := next((task for task in harness.scenario.tasks if task.simulated_user), None):
        if player is None:
            raise BadInput(
                f"The task {briefed.id} has a simulated_user, but the scenario does not say who plays it. "
                "Add `simulated_user: {url: ..., model: ..., key_env: ...}` or `simulated_user: module:function`."
            )
        harness.play_user = ModelUser(harness, player) if isinstance(player, UserModel) else FunctionUser(player)
    yield
