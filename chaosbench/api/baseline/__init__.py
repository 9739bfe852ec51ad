"""`chaosbench baseline` pins a run as the stable version."""
