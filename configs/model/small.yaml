# The pattern net, 97k weights. Speed figures are measured with this one.
architecture: pattern
width: 128               # of the residual trunk
blocks: 2
features: 16             # that the encoder gives each board
encoder_width: 96
encoder_depth: 1         # hidden layers; they cost nothing at inference
