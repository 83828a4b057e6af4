"""Formatting of values, nodes and tables as text."""
