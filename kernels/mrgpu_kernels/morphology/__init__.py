"""Labelling, distances, reconstruction, thinning and the watershed."""
