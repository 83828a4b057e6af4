"""Running the compiled steps of growth from Python, one node at a time."""
