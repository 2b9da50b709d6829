"""The offline HTML report, and the grader's review that is made in it."""
