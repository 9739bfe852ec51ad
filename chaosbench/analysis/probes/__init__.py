"""What a run's probes show, worked out from its stored episodes alone."""
