"""Each module's `measure(workload)` yields the rows of one table."""
