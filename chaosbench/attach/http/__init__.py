"""HTTP requests as Calls."""
