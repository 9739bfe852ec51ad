"""What the user declares, validated."""
