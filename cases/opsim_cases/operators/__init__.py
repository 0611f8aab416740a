"""The built-in operators' Ops, in a file for each family."""
