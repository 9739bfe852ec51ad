"""The real proxy: for agents in other processes, and alone in front of a service."""
