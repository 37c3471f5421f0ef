"""Speed measurements, ours beside OpenSpiel."""
