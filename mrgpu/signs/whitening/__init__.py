"""Retinal whitening."""
