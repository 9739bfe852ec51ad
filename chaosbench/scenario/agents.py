"""How the agent under test is named."""

from chaosbench.scenario.fields import Reference

AgentSpec = Reference
