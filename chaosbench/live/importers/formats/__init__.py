"""One file for each format that import reads. `known.py` lists them."""
