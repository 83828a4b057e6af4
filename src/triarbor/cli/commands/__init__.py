"""One module per command. `cli/parser.py` declares them, and only the one that runs is imported."""
