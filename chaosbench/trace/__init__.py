"""Calls, Steps and Episodes, their redaction, and the run folder."""
