"""A search service with a smaller backup, for load tests."""
