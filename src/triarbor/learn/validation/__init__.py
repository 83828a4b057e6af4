"""Folds, validation sets, and the errors of a tree on them."""
