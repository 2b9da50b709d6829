"""Scoring a finished run against what graders recorded, with no screening."""
