"""The simulated user: what a task tells it, and who plays it."""

from typing import Annotated, Any, ClassVar

from pydantic import Discriminator, Field, PositiveInt, Tag, field_validator

from chaosbench.scenario.agent_context import taking
from chaosbench.scenario.fields import Declared, Function, Text, Texts
from chaosbench.scenario.judge import EndpointSpec

USER_USAGE = "user_usage"  # in an episode's meta: the input and output tokens of the simulated user's requests


class UserBrief(Declared):
    goal: Text = Field(min_length=1, description="What the user wants. The agent never sees it.")
    knows: Texts = Field([], description="Facts that the user gives when asked.")
    persona: Text | None = Field(None, description="How the user behaves and writes.")
    max_turns: PositiveInt = Field(8, description="With the instruction. Approvals are not counted.")

    @field_validator("knows", mode="before")
    @classmethod
    def _as_sentences(cls, facts: Any) -> Any:
        return [f"{name}: {value}" for name, value in facts.items()] if isinstance(facts, dict) else facts


class UserModel(EndpointSpec):
    """The model that plays the user."""

    setting: ClassVar[str] = "simulated_user"


Player = Annotated[
    Annotated[UserModel, Tag("<model>")]
    | Annotated[Function, taking("task", "history", "approval", "world", "random"), Tag("<code>")],
    Discriminator(lambda player: "<model>" if isinstance(player, dict | UserModel) else "<code>"),
]
