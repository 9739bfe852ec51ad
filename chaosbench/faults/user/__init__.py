"""Faults of a user's turn, one per file."""
