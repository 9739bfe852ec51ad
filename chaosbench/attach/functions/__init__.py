"""Tools that are Python functions: handed to the agent, or intercepted where they stand."""
