"""In-memory tables and datasets: input validation, schema inference, encoding and binning."""
