"""The algorithms. `learner.py` declares their interface, and `registry.py` lists them."""
