"""Tool calls over the Model Context Protocol. All other messages pass untouched."""
