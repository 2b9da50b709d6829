"""Splats: the superpixels that the papers classify in place of pixels."""
