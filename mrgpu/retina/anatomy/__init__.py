"""The optic disc, the fovea and the vessels."""
