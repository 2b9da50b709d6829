"""From the findings of one eye to its clinical grades."""
