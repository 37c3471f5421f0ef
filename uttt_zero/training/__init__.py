"""Training: the four roles of a run, the driver that coordinates them, its store and metrics."""
