"""Label positions, and measure nets: on the test set, and against each other on one scale."""
