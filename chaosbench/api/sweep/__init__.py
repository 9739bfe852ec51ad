"""`chaosbench sweep` finds the noise ratio at which each metric breaks."""
