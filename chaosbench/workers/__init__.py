"""The coordinator, the workers that run its episodes, and the limits that they share."""
