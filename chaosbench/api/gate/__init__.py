"""`chaosbench gate` decides whether a version may ship."""
