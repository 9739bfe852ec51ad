"""Faults of a tool call, one per file."""
