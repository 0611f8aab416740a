"""The mathematics: float64 references, each with the magnitude that bounds its rounding errors."""
