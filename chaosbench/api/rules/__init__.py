"""`chaosbench rules` audits a policy's rules over past runs."""
