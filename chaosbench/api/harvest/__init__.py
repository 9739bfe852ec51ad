"""`chaosbench harvest` turns production sessions into tasks."""
