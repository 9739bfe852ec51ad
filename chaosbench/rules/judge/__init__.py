"""A model as a judge, and the rules that ask it."""
