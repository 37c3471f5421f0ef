"""The front end, from a torch module to a graph. It is the only part that needs torch to load."""
