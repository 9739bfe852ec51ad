"""The built-in rules, one in each file."""
