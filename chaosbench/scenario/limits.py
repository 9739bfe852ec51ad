"""What an episode, a worker and a whole run may use."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from chaosbench.scenario.fields import Declared


class Limits(Declared):
    seconds: PositiveFloat = Field(120, description="Per episode.")
    calls: PositiveInt = Field(1000, description="Tool calls per episode, and model calls likewise.")
    tokens: PositiveInt | None = Field(None, description="Per episode.")
    runaway: float | None = Field(
        20, ge=1, description="Without `tokens`, a long episode may use this many times its task's clean tokens."
    )
    provider_seconds: NonNegativeFloat = Field(120, description="How long a model provider's failure is waited out.")
    memory_mb: PositiveInt | None = Field(None, description="Per worker. By default they share half the machine's.")
    requests_per_minute: PositiveFloat | None = Field(None, description="Model requests, over the whole run.")
    spend_usd: PositiveFloat | None = Field(None, description="Over the whole run.")
