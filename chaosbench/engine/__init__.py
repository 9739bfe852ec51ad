"""The call path, its drivers, and an episode while it runs."""
