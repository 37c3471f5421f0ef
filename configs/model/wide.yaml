# The gated pattern net, 444k weights: for an afternoon on a CPU.
architecture: pattern
width: 192
blocks: 3
features: 24
encoder_width: 192
encoder_depth: 2
board_terms: 2
destination_terms: 1
symmetric: true
gated: true
