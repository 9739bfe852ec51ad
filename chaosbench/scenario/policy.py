"""The policy file."""

PolicySpec = type[None] | None
