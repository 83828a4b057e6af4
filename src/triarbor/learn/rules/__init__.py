"""C4.5's rule lists."""
