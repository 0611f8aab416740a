"""One record for each built-in operator."""
