"""Host files: the API, routing and tiling layers, which are what coverage measures."""
