"""Metrics, crossings, causes and comparisons, computed from Episodes alone."""
