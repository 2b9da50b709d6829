"""What changed in one eye between two visits."""
