"""Networks, their inference back ends, and checkpoints."""
