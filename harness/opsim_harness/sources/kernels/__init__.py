"""The user's own kernels: finding their entries, building them on demand, and launching them."""
