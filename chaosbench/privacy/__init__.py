"""Finds personal data and credentials, and masks or replaces them."""
