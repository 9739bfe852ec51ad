"""Calls, Steps and Episodes, and the run folder."""
