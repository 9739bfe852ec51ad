"""`chaosbench import` reads production traces into a run folder."""
