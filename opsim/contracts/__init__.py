"""Declaring an operator, and holding a call against that. The simulator and the cases share this."""
