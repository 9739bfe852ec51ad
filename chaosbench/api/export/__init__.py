"""`chaosbench export` writes a run as OpenTelemetry spans."""
