"""`chaosbench rollout` decides whether a gray release goes on."""
