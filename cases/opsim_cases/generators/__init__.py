"""The parts from which operator records build their suites."""
