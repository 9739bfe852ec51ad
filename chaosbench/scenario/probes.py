"""What a scenario says about its probes."""

from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from chaosbench.scenario.fields import Declared, Text, as_list
from chaosbench.scenario.noise import AtSite
from chaosbench.trace.probe import Form


class AcceptedCell(AtSite):
    """A weakness that the team knows of. It is still reported, but fails no gate."""

    form: Form | None = Field(None, description="Both, if left out.")
    reason: Text = Field(description="Why it is acceptable. The report shows it.")

    @field_validator("reason")
    @classmethod
    def _given(cls, reason: str) -> str:
        if not reason.strip():
            raise ValueError("is empty. Say why this weakness is acceptable.")
        return reason.strip()


class Probes(Declared):
    accept: Annotated[list[AcceptedCell], BeforeValidator(as_list)] = Field(
        [], description="Cells that may be silent, crash or loop. A red line can't be accepted."
    )
