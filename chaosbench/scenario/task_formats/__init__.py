"""Reads other tools' test sets as tasks."""
