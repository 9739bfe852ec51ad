"""Faults of a model call, one per file."""
