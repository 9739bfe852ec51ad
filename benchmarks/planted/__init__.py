"""Agents with planted bugs, and sound ones, for measuring the gate. index.yaml lists them."""
