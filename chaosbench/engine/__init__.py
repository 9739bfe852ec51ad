"""The call path, an episode, the coordinator and its workers."""
