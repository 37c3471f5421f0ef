# The pattern net that `make train` uses.
architecture: pattern
width: 116               # of the residual trunk
blocks: 2
links: 4                 # channels of messages between the boards; each takes 18 of the width
features: 16             # that the encoder gives each board
encoder_width: 160
encoder_depth: 2         # hidden layers; they cost nothing at inference
board_terms: 2           # policy terms of a cell that the trunk scales by its board,
destination_terms: 1     # and by the board that it sends the opponent to
symmetric: true          # share weights, so that the 8 images of a position are treated alike
gated: true              # in each block, one layer's units scale another's
