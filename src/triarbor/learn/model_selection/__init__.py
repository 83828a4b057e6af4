"""Searching and scoring parameter settings."""
