# The pattern net without gates, 310k weights.
architecture: pattern
width: 192
blocks: 3
features: 32
encoder_width: 128
encoder_depth: 1
board_terms: 2
destination_terms: 1
symmetric: true
