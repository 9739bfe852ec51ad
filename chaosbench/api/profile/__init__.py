"""`chaosbench profile` measures the noise that production has."""
