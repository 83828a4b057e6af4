"""Helpers that know nothing of trees."""
