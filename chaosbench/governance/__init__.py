"""Metrics and verdicts, computed from Episodes alone."""
