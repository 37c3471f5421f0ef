# The pattern net with links between its boards: for an afternoon on a CPU.
architecture: pattern
width: 180
blocks: 3
links: 6
features: 24
encoder_width: 234
encoder_depth: 3
board_terms: 3
destination_terms: 3
symmetric: true
gated: true
