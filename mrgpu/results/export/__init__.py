"""Counted lesions in the formats of other programs."""
