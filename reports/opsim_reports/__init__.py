"""The result model, and every rendering of it."""
