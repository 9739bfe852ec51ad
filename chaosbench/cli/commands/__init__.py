"""One module per command, each with a `register` function."""
