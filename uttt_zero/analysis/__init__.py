"""Analysis of positions and whole games by a net and its search."""
