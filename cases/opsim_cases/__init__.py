"""What to run: the case model, operator records, generated suites and readers of case files."""
