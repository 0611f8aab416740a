"""A run as a whole: its output folder, its parts, its baseline and its gate."""
