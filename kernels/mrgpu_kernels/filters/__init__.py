"""Filters over each pixel's neighborhood."""
