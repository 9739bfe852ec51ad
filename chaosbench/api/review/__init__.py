"""`chaosbench review` lets a person decide what the rules could not."""
