"""Calls to model APIs, in no client's terms."""
