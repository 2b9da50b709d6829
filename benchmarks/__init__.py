"""mrgpu's speed beside that of libraries. docs/performance.md gives the method."""
