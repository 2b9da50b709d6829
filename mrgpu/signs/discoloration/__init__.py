"""Orange and white vessels."""
