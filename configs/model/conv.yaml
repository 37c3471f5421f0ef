# AlphaZero's convolutional ResNet: the textbook baseline, and far slower for its strength.
architecture: conv
channels: 32
blocks: 3
