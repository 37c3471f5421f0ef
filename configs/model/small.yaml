# The pattern net, 97k weights.
architecture: pattern
width: 128               # of the residual trunk
blocks: 2
features: 16             # that the encoder gives each board
encoder_width: 96
encoder_depth: 1         # hidden layers; they cost nothing at inference
