# The pattern net, 18k weights: for smoke tests.
architecture: pattern
width: 64
blocks: 1
features: 8
encoder_width: 32
encoder_depth: 1
