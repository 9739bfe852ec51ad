"""The jobs that users run, each wiring the lower packages together."""
