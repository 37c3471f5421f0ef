# The pattern net, 975k weights: for a GPU.
architecture: pattern
width: 320
blocks: 4
features: 32
encoder_width: 160
encoder_depth: 2
