"""`chaosbench cost` adds up what a run cost."""
