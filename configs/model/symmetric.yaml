# The pattern net with the trunk of `small`, shared weights and more policy terms.
architecture: pattern
width: 128               # of the residual trunk
blocks: 2
features: 16             # that the encoder gives each board
encoder_width: 96
encoder_depth: 2         # hidden layers; they cost nothing at inference
board_terms: 2           # policy terms of a cell that the trunk scales by its board,
destination_terms: 1     # and by the board that it sends the opponent to
symmetric: true          # share weights, so that the 8 images of a position are treated alike
