"""From a job and a back end to a verdict."""
