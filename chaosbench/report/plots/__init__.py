"""Pictures, laid out once and written as SVG or PNG."""
