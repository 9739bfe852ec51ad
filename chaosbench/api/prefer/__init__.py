"""`chaosbench prefer` has the judge choose between two runs."""
