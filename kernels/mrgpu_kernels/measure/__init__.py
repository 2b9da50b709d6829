"""Measurements of labelled regions."""
