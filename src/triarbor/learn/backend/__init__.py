"""The backend interface for training data, and its in-memory implementation."""
