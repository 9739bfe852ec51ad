"""`chaosbench calibrate` derives thresholds from good runs."""
