"""Inferring the type of a column of text, and parsing it: one implementation for files and for tables in memory."""
