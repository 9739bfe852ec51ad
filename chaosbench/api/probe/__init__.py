"""`probe`: what the agent does when each tool fails in each way."""
