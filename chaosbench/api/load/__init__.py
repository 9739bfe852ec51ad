"""`chaosbench load` finds the load that an agent holds."""
