"""The built-in operators' declarations, in a file for each family. The other packages use the same names."""
