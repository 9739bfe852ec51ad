"""Production traffic: recording it, guarding it and importing it."""
