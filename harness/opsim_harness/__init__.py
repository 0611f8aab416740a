"""Running and judging: back ends, the pre-check, comparison, workers, coverage, gates and the CLI."""
