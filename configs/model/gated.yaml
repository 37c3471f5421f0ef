# A pattern net of about the cost of compact.yaml, without links between its boards.
architecture: pattern
width: 128
blocks: 2
features: 16
encoder_width: 160
encoder_depth: 2
board_terms: 2
destination_terms: 1
symmetric: true
gated: true
