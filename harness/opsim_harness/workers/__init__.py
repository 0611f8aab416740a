"""Where jobs run: forked workers that may hang or die, here or on the nodes of a Ray cluster."""
