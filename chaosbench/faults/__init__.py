"""When to break (the schedule) and how (the faults)."""
