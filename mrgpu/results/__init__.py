"""The tables of a run, and the ways to read and export them."""
