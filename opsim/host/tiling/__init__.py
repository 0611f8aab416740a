"""How work is shared among cores and cut to fit the unified buffer (UB)."""
