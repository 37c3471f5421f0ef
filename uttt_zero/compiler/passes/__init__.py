"""Passes, each of which takes a graph and returns new ones."""
