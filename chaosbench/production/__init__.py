"""Recording, importing and judging production traffic."""
