"""Arithmetic, color and resampling, pixel by pixel."""
