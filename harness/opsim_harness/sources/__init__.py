"""`--source`: finding the files of an operator folder, building them, and loading the result."""
