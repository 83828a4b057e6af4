"""Growing boosted trees on histograms of binned features."""
