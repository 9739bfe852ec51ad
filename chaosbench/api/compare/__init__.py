"""`chaosbench compare` says what changed between runs."""
