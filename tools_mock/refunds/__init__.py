"""Customer refunds over HTTP."""
