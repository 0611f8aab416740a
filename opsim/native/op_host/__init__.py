"""OpDefs, shape inference and tiling: their headers, and calling them."""
