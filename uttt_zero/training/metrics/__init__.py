"""A run's metrics, and the callbacks that receive them."""
