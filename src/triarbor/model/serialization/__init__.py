"""The records of a model file, and their conversion to and from models."""
