"""Reading tables from files, and writing predictions."""
