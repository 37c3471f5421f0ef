"""The roles of a training run, the loop that ties them together, and its records."""
