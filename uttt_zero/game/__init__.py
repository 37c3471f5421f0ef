"""Rules, symmetry, notation and encoding."""
