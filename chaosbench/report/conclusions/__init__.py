"""What each kind of run adds to the common report."""
