"""Matches between players, and the statistics that judge them."""
