# The pattern net, about 1M weights: for a GPU.
architecture: pattern
width: 320
blocks: 4
features: 32
encoder_width: 160
encoder_depth: 2
board_terms: 2
destination_terms: 1
symmetric: true
