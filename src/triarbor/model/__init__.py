"""The data structures of a fitted model: its schema, its trees or rules, and their validation. Needs no Numba."""
