"""The search for the best split of one node."""
