"""Adapters to agents, tools and model APIs. They only translate to and from a Call."""
