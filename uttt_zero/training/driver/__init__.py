"""The driver keeps every role supplied with work. Only the driver changes a run's state."""
