"""Making cases: the sample generator's choices, and the groups of cases that suit many operators."""
