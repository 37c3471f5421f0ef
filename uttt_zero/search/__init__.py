"""Batched Monte Carlo tree search. It knows a net only as a callable."""
