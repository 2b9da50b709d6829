"""The exact k-nearest-neighbor vote."""
