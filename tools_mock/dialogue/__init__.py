"""A hotel desk that extends stays, and the guests who talk to it."""
