"""Pessimistic and cost-complexity pruning of trees, and the pruning of rule sets."""
