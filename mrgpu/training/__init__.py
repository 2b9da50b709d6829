"""From labelled photographs to a model."""
