"""Labelled photographs, for training and evaluation."""
