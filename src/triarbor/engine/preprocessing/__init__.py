"""Inputs to tree growth: the feature matrix, thresholds, weight scaling and random keys."""
