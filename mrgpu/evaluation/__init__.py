"""Measuring a model against labelled photographs."""
