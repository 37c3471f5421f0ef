# The pattern net with links between its boards: for an afternoon on a CPU.
architecture: pattern
width: 252
blocks: 4
links: 8
features: 24
encoder_width: 234
encoder_depth: 3
board_terms: 3
destination_terms: 3
symmetric: true
gated: true
