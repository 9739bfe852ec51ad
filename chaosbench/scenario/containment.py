"""What an agent may really reach during an episode. All else is refused."""

from pydantic import Field

from chaosbench.scenario.addresses import Hosts
from chaosbench.scenario.fields import Declared, Texts


class Allowances(Declared):
    """Each entry may hold `*`."""

    allow_hosts: Hosts = Field([], description="Hosts, host:port pairs and Unix sockets that the agent may reach.")
    allow_commands: Texts = Field([], description="Commands that the agent may start, by their first words.")
    allow_databases: Texts = Field([], description="Database files that the agent may open, relative to the scenario.")
    allow_tools: Texts = Field([], description="Tools of the model's that may run undeclared, with no faults or rules.")
    refuse_quietly: Texts = Field([], description="Hosts, commands and databases whose refusal does not stop the run.")
    draft: bool = Field(False, description="Set by `init`. No gate passes until you remove it.")
