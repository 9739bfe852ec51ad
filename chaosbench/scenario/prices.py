"""The user's model prices."""

Prices = dict[str, None]
