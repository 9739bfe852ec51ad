"""`chaosbench proxy` injects faults in front of a service."""
