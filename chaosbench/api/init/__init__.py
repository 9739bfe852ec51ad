"""`chaosbench init` drafts a first scenario."""
