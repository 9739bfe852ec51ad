"""Stops what reaches outside an episode, unless the scenario allows it. It guards against accidents only."""
