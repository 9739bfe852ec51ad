"""`chaosbench check` shows whether a scenario is ready to run."""
