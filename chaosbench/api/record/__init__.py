"""`chaosbench record` records what the real tools answer."""
