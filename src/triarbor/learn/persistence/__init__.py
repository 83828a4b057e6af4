"""Saving a fit in a model file or a pickle, and restoring it."""
