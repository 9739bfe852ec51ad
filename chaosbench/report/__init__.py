"""What people read: terminal, plots, pages."""
