"""Screening many files: finding them, running them and keeping the results."""
