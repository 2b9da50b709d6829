"""Splats: the small, even regions that the papers classify in place of pixels."""
