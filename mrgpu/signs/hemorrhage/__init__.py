"""Retinal hemorrhages."""
