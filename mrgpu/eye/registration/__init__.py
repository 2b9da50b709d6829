"""Aligning the photographs of one eye, and joining them into a mosaic."""
