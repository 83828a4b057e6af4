"""Split criteria: the formulas that score a split and bound its gain."""
