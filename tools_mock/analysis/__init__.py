"""Questions about a sales warehouse."""
